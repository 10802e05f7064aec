"""Runs the benchmarks, each in a process of its own, and adds their results to build/bench.json."""

import json
import os
from argparse import ArgumentParser
from pathlib import Path

from benchmarks.peers.timing import apart, run_module

TARGETS = {"visual_words": 3, "topics": 10, "siamese": 3, "neighbors": 3, "signals": 2, "compose": 10, "publish": 1}
RESULTS = Path("build/bench.json")


def run(name: str, scale: float) -> dict:
    result = apart(run_module, f"benchmarks.peers.{name}", scale)
    is_met = bool(result["ratio"] >= TARGETS[name] and result["as_good"])
    return result | {"target": TARGETS[name], "met": is_met, "scale": scale, "cores": os.cpu_count()}


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: all of {', '.join(TARGETS)}")
    parser.add_argument("--scale", type=float, default=1, help="of each input's size, for a quick look")
    arguments = parser.parse_args()
    for name in set(arguments.names) - TARGETS.keys():
        parser.error(f"there is no benchmark {name}")
    RESULTS.parent.mkdir(exist_ok=True)
    for name in arguments.names or TARGETS:
        result = run(name, arguments.scale)
        earlier = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
        RESULTS.write_text(json.dumps(earlier | {name: result}, indent=1) + "\n")
        print(name, json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
