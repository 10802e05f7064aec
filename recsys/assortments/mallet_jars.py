"""Finds Mallet's jars, and fetches them when they are missing."""

import hashlib
import subprocess
import sys
import tempfile
from pathlib import Path

from recsys.errors import Failure
from recsys.java import ivy_command
from recsys.progress import log

DEFAULT_FOLDER = Path(sys.prefix, "share", "recsys", "mallet")
# Mallet, and the two of its dependencies that its topic models use, with their SHA-256.
JARS = {
    ("cc.mallet", "mallet", "2.0.8"): "dab30ea773a34fb5ddf2abe98a2eb1e923bbeb9bb12b0b424ef436c3ba896c72",
    ("net.sf.trove4j", "trove4j", "2.0.2"): "8b553ad20124b4644c9f001bf2de4214c0debc1bab18a44c0c33a31db283c118",
    ("org.beanshell", "bsh", "2.0b4"): "91395c07885839a8c6986d5b7c577cd9bacf01bf129c89141f35e8ea858427b6",
}


def mallet_jars(folder: Path | None = None) -> list[Path]:
    jars = []
    for (group, name, version), sha256 in JARS.items():
        jar = (folder or DEFAULT_FOLDER) / f"{name}-{version}.jar"
        if not jar.exists():
            log(f"fetching {jar.name}")
            try:
                _fetch(group, name, version, sha256, jar)
            except (OSError, subprocess.SubprocessError) as error:
                cause = error.strerror if isinstance(error, OSError) else "Ivy could not download it"
                raise Failure(
                    f"cannot install {group}:{name}:{version} as {jar}: {cause}. Check the network and that Java "
                    "trusts your proxy's certificate, or put the jar in a folder and name that in compute.mallet_jars."
                ) from None
        jars.append(jar)
    return jars


def _fetch(group: str, name: str, version: str, sha256: str, jar: Path) -> None:
    jar.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=jar.parent) as scratch:
        command = ivy_command(group, name, version, transitive=False)
        subprocess.run(command, cwd=scratch, capture_output=True, check=True, timeout=600)
        fetched = Path(scratch, "lib", jar.name)
        if hashlib.sha256(fetched.read_bytes()).hexdigest() != sha256:
            raise Failure(f"the downloaded {jar.name} has the wrong checksum. Try again, or check the mirror.")
        fetched.rename(jar)


if __name__ == "__main__":
    try:
        mallet_jars()
    except Failure as failure:
        sys.exit(str(failure))
