"""A shop whose pages are read all the time, while its commands are killed, paused or cut off."""

import os
import subprocess
import sys
import threading
from collections import defaultdict
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from recsys.config.load import ConfigFile
from recsys.errors import StoreDown
from recsys.serving.connect import open_store
from recsys.serving.reader import LiveReader
from recsys.serving.records import to_json
from tests.shops import Shop, wait_for

KINDS, WOODS = ("desk", "bed", "shelf"), ("oak", "steel", "pine", "teak")
IDS = [f"{wood}_{kind}" for wood in WOODS for kind in KINDS]
PRODUCTS = "id,title,category,price\n" + "".join(f"{i},{i.replace('_', ' ')},{i.partition('_')[2]},10\n" for i in IDS)
CONFIG = 'catalog.path = "products.csv"\ntopics = {count = 4, sweeps = 50}\n'
_MARK = "RECSYS_TEST_SHOP"


@dataclass
class WatchedShop(Shop):
    def __post_init__(self):
        self.environment = self.environment | {_MARK: str(self.folder)}

    @property
    def file(self):
        return ConfigFile(self.folder / "recsys.toml")

    def start(self, *arguments, fault=None):
        """`fault` is what `saboteur.py` takes."""
        program = [str(Path(__file__).with_name("saboteur.py")), *fault] if fault else ["-m", "recsys"]
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [sys.executable, "-P", *program, *map(str, arguments)]
        return subprocess.Popen(command, cwd=self.folder, env=os.environ | self.environment, text=True, **streams)

    def processes(self):
        """Those of its commands, whoever their parent is by now."""
        everyone = psutil.process_iter(["environ", "cmdline", "name"])
        return [own for own in everyone if (own.info["environ"] or {}).get(_MARK) == str(self.folder)]

    def java(self, main_class):
        running = (own for own in self.processes() if own.info["name"] == "java")
        return next((own for own in running if main_class in " ".join(own.info["cmdline"] or ())), None)

    def failed(self, command, exits):
        """Its log, once it has ended and has left no process behind."""
        log = command.communicate(timeout=300)[1]
        assert (command.returncode, "Traceback" in log) == (exits, False), log
        wait_for(lambda: not self.processes(), 15)
        return log

    @contextmanager
    def read_throughout(self, pipeline, ids=IDS, outages=False):
        """Yields the ids of the versions that were read, in order. Each must be whole, and always the same."""
        seen, contents, problems, done = [], defaultdict(set), [], threading.Event()

        def read(store):
            with suppress(*[StoreDown] * outages):
                version = LiveReader(store, pipeline).version
                contents[version.id].add(tuple(to_json(store.listing(pipeline, version.id, own)) for own in ids))
                seen.extend([version.id] * (seen[-1:] != [version.id]))

        def poll():
            try:
                with open_store(self.file.load(), timeout=5) as store:
                    while not done.wait(0.1):
                        read(store)
                    read(store)
            except Exception as problem:
                problems.append(problem)

        reader = threading.Thread(target=poll)
        reader.start()
        try:
            wait_for(lambda: seen or problems)
            yield seen
        finally:
            done.set()
            reader.join()
        assert problems == []
        assert all(len(pages) == 1 and "null" not in next(iter(pages)) for pages in contents.values())
