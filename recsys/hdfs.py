"""Paths on HDFS, with the part of `pathlib.Path` that this package uses.

It is not built on fsspec, whose `exists` and `isfile` answer no when the cluster is merely out of reach.
"""

import io
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import PurePosixPath
from posixpath import normpath
from typing import TYPE_CHECKING, Any, BinaryIO, Literal, NamedTuple, Self

from recsys.errors import BadInput, Failure

if TYPE_CHECKING:
    from hdfs_native import Client, FileReader

SCHEME = "hdfs://"
# A closed port took 27 seconds to give up on. The client's own default waits for minutes.
FAILOVER_ATTEMPTS = 5
_BUFFER_BYTES = 2**18


class Denied(BadInput):
    """The user lacks a right."""


class Status(NamedTuple):
    is_dir: bool
    st_size: int
    st_mtime_ns: int


@cache
def _client(cluster: str) -> "Client":
    from hdfs_native import Client

    return Client(SCHEME + cluster, {"dfs.client.failover.max.attempts": str(FAILOVER_ATTEMPTS)})


@dataclass(frozen=True, order=True)
class HdfsPath:
    """`cluster` is "host:port" or a name service. A path that a listing gave remembers its status from that listing."""

    cluster: str
    path: PurePosixPath
    listed: Status | None = field(default=None, compare=False)

    @classmethod
    def parse(cls, address: str) -> Self:
        cluster, _, path = address.removeprefix(SCHEME).partition("/")
        if not re.fullmatch(r"[\w.-]+(:\d+)?", cluster):
            raise BadInput("an HDFS address is written hdfs://host:port/path or hdfs://name-service/path.")
        return cls(cluster, PurePosixPath(normpath(f"/{path.lstrip('/')}")))

    def __str__(self) -> str:
        return f"{SCHEME}{self.cluster}{self.path}"

    def __truediv__(self, name: str) -> "HdfsPath":
        return HdfsPath(self.cluster, PurePosixPath(normpath(self.path / name)))

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def suffix(self) -> str:
        return self.path.suffix

    @property
    def parts(self) -> tuple[str, ...]:
        return self.path.parts

    @property
    def parent(self) -> "HdfsPath":
        return HdfsPath(self.cluster, self.path.parent)

    def stat(self) -> Status:
        with self.asking() as client:
            return self.listed or _status(client.get_file_info(str(self.path)))

    def exists(self) -> bool:
        return self._kind() is not None

    def is_dir(self) -> bool:
        return self._kind() == "folder"

    def is_file(self) -> bool:
        return self._kind() == "file"

    def glob(self, pattern: str) -> list["HdfsPath"]:
        """What lies under this folder and matches, where `**` is any number of folders. Links do not exist here."""
        first, _, rest = pattern.partition("/")
        if first == "**":
            below = [self, *(found for found in self._list(recursive=True) if found.is_dir())]
            return [match for folder in below for match in folder.glob(rest)] if rest else below
        if re.search(r"[*?[]", first):
            matches = [found for found in self._list() if found.path.match(first)]
        else:
            matches = [self / first] if (self / first).exists() else []
        return [deeper for match in matches for deeper in match.glob(rest)] if rest else matches

    def rglob(self, pattern: Literal["*"]) -> list["HdfsPath"]:
        return self._list(recursive=True)

    def open(self, mode: Literal["rb"]) -> io.BufferedReader:
        with self.asking() as client:
            return io.BufferedReader(_Reader(self, client.read(str(self.path))), _BUFFER_BYTES)

    def read_bytes(self) -> bytes:
        with self.asking() as client:
            return client.read(str(self.path)).read()

    def write_from(self, source: BinaryIO) -> None:
        from hdfs_native import WriteOptions

        with self.asking() as client, client.create(str(self.path), WriteOptions(overwrite=True)) as file:
            while chunk := source.read(_BUFFER_BYTES):
                file.write(chunk)

    def write_bytes(self, content: bytes) -> None:
        self.write_from(io.BytesIO(content))

    def touch(self) -> None:
        """It never replaces the file, which would fail another process that is creating it."""
        with self.asking() as client:
            try:
                client.create(str(self.path)).close()
            except FileExistsError:
                now = time.time_ns() // 10**6
                client.set_times(str(self.path), now, now)

    def mkdir(self, parents: Literal[True], exist_ok: Literal[True]) -> None:
        with self.asking() as client:
            client.mkdirs(str(self.path), create_parent=True)

    def rename(self, target: "HdfsPath", overwrite: bool) -> None:
        """Atomic. Unlike Hadoop's shell, it never nests a folder inside an existing one."""
        with self.asking() as client:
            client.rename(str(self.path), str(target.path), overwrite)

    def remove(self) -> None:
        """For good, past the trash."""
        with self.asking() as client:
            client.delete(str(self.path), recursive=True)

    @contextmanager
    def asking(self) -> Iterator["Client"]:
        """Only a missing or an existing file is an OSError, so that no caller takes an outage for a broken file."""
        try:
            yield _client(self.cluster)
        except (FileNotFoundError, FileExistsError):
            raise
        except (OSError, RuntimeError) as error:
            cause = str(error).split("\\n")[0].split("\n")[0]  # less Java's stack trace
            if "InvalidPathException" in cause or "is not a directory" in cause:
                raise FileNotFoundError(str(self)) from None
            if "AlreadyBeingCreatedException" in cause:
                raise FileExistsError(str(self)) from None
            if "AccessControlException" in cause:
                denial = cause.partition('", "')[2].replace("\\", "")
                raise Denied(f"{self}: {denial}. Grant that right, or set HADOOP_USER_NAME.") from None
            raise Failure(f"{self}: HDFS failed: {cause}. Check the address, or run again once it is well.") from None

    def _kind(self) -> str | None:
        with suppress(FileNotFoundError):
            return "folder" if self.stat().is_dir else "file"
        return None

    def _list(self, recursive: bool = False) -> list["HdfsPath"]:
        """Folder by folder, so that one which vanishes meanwhile, such as a writer's `_temporary`, is just empty."""
        found = []
        with suppress(FileNotFoundError), self.asking() as client:
            entries = client.list_status(str(self.path)) if self.is_dir() else ()
            found = [HdfsPath(self.cluster, PurePosixPath(entry.path), _status(entry)) for entry in entries]
        return found + [below for entry in found if recursive for below in entry._list(recursive)]


def _status(entry: Any) -> Status:
    return Status(entry.isdir, entry.length, entry.modification_time * 10**6)


class _Reader(io.RawIOBase):
    def __init__(self, path: HdfsPath, file: "FileReader") -> None:
        self._path, self._file = path, file

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._file.tell()

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        """Parquet is read from its end."""
        self._file.seek(offset, whence)
        return self.tell()

    def readinto(self, buffer: Any) -> int:
        with self._path.asking():
            chunk = self._file.read(len(buffer))
        buffer[: len(chunk)] = chunk
        return len(chunk)
