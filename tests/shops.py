"""A shop in a folder, driven through the real command line."""

import csv
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from recsys import places


def wait_for(look, seconds=900, pause=0.1):
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(pause)
    return found


def write_files(place, files):
    with ThreadPoolExecutor(places.WRITERS) as writers:
        list(writers.map(lambda name: places.write(place / name, files[name].encode()), files))


@dataclass
class Shop:
    folder: Path
    environment: dict = field(default_factory=dict)

    def write(self, files):
        write_files(self.folder, files)
        return self

    def run(self, *arguments, exits=0):
        command = [sys.executable, "-P", "-m", "recsys", *map(str, arguments)]
        done = subprocess.run(
            command, cwd=self.folder, env=os.environ | self.environment, capture_output=True, text=True, check=False
        )
        assert done.returncode == exits, done.stderr
        return done

    def error(self, *arguments):
        """The message of a command that must refuse its input."""
        done = self.run(*arguments, exits=2)
        assert "Traceback" not in done.stderr
        return done.stderr

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json").stdout)

    def table(self, name):
        with (self.folder / name).open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))

    def export(self, what, *arguments):
        self.run("export", what, "--out", "exported", *arguments)
        if what == "assortments":
            return [json.loads(line) for line in (self.folder / "exported").read_text().splitlines()]
        return self.table("exported")

    def live(self, pipeline):
        [version] = [
            version for version in self.json("versions") if version["live"] and version["pipeline"] == pipeline
        ]
        return version


def steps_that_ran(log):
    """The steps of a run's log that made a new artefact."""
    return {line.split()[0] for line in log.splitlines() if " s) -> " in line} - {
        "model_catalog",
        "recent_pairs",
        "publish",
    }


def report_path(log):
    """The last report that a run's log names."""
    return Path(log.rpartition(" report: ")[2].splitlines()[0])


def report_of(log):
    return report_path(log).read_text()
