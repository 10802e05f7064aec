"""Runs `recsys` with a fault at one point.

usage: saboteur.py MODULE:OBJECT METHOD before|within|after kill|pause ARGUMENTS...

"within" is half way through the rows that the method is given last. A pause prints "paused", and waits for a line.
"""

import os
import signal
import sys
from pkgutil import resolve_name

from recsys.cli.main import main

owner, name, when, action, *arguments = sys.argv[1:]
original, announcements = getattr(resolve_name(owner), name), os.dup(1)


def strike(now):
    if now == when and action == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
    if now == when:
        os.write(announcements, b"paused\n")
        sys.stdin.readline()


def sabotaged(*given):
    setattr(resolve_name(owner), name, original)
    strike("before")
    if when == "within":
        rows = list(given[-1])
        original(*given[:-1], rows[: len(rows) // 2])
        strike("within")
        given = (*given[:-1], rows[len(rows) // 2 :])
    result = original(*given)
    strike("after")
    return result


setattr(resolve_name(owner), name, sabotaged)
sys.exit(main(arguments))
