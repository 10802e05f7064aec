"""Fetches the photos that a feed names. A feed comes from third parties, so private hosts are out of its reach."""

import ipaddress
import socket
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import urllib3
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.util.connection import create_connection

CONNECTIONS = 16
TIMEOUT_SECONDS, DEADLINE_SECONDS = 10.0, 60.0
RETRIES = urllib3.Retry(
    total=7,
    connect=2,
    read=2,
    status=2,
    redirect=5,
    other=0,
    backoff_factor=0.3,
    status_forcelist=(429, 500, 502, 503, 504),
    respect_retry_after_header=False,
    raise_on_status=False,
)
# IPv6 addresses that stand for an IPv4 one, which lies in their last 32 bits.
_TRANSLATED = tuple(map(ipaddress.ip_network, ("::ffff:0:0/96", "64:ff9b::/96", "::/96")))


class NotFetched(Exception):
    """Its message completes "3 photos ...". One that `may_pass` says nothing about the photo itself."""

    def __init__(self, problem: str, may_pass: bool = False) -> None:
        super().__init__(problem)
        self.may_pass = may_pass


class Validators(NamedTuple):
    """What a server gave to tell later whether the photo has changed."""

    etag: str = ""
    last_modified: str = ""


def is_allowed(host: str, address: str, allowed: Sequence[str]) -> bool:
    """Whether an address of `host` is public, or `allowed` lists the host or a network that holds the address."""
    ip = ipaddress.ip_address(address.partition("%")[0])
    for entry in allowed:
        with suppress(ValueError):
            if entry.lower() == host.lower() or ip in ipaddress.ip_network(entry, strict=False):
                return True
    if isinstance(ip, ipaddress.IPv6Address):
        if ip.is_site_local:
            return False
        ip = ipaddress.IPv4Address(int(ip) % 2**32) if any(ip in net for net in _TRANSLATED) else ip.sixtofour or ip
    return ip.is_global and not ip.is_multicast and not ip.is_reserved


def _connect(connection: HTTPConnection, allowed: Sequence[str]) -> socket.socket:
    """To an address that was checked, so that neither a redirect nor a second look-up can lead elsewhere."""
    try:
        found = socket.getaddrinfo(connection.host, connection.port, type=socket.SOCK_STREAM)
        addresses = [str(entry[4][0]) for entry in found]
        if not all(is_allowed(connection.host, address, allowed) for address in addresses):
            raise NotFetched("on a private host that photos.allowed_hosts does not list")
        for address in addresses[:-1]:
            with suppress(OSError):
                return create_connection((address, connection.port), TIMEOUT_SECONDS)
        return create_connection((addresses[-1], connection.port), TIMEOUT_SECONDS)
    except (OSError, UnicodeError) as error:
        raise urllib3.exceptions.NewConnectionError(connection, str(error)) from error


class Downloader:
    """Safe to use from several threads."""

    def __init__(self, allowed: Sequence[str], max_bytes: int) -> None:
        self._max_bytes = max_bytes
        guarded = {"_new_conn": lambda connection: _connect(connection, allowed)}
        self._pools = urllib3.PoolManager(maxsize=CONNECTIONS, timeout=TIMEOUT_SECONDS, retries=RETRIES)
        self._pools.pool_classes_by_scheme = {
            scheme: type(pool.__name__, (pool,), {"ConnectionCls": type(plain.__name__, (plain,), guarded)})
            for scheme, pool, plain in (
                ("http", urllib3.HTTPConnectionPool, HTTPConnection),
                ("https", urllib3.HTTPSConnectionPool, HTTPSConnection),
            )
        }

    def fetch(self, url: str, known: Validators) -> tuple[bytes | None, Validators]:
        """The content is None if it is still the `known` one."""
        conditions = {"If-None-Match": known.etag, "If-Modified-Since": known.last_modified}
        headers = {"User-Agent": "recsys", **{name: value for name, value in conditions.items() if value}}
        try:
            with self._pools.request(
                "GET", url, headers=headers, preload_content=False, decode_content=False
            ) as answer:
                if answer.status == 304 and any(known):
                    answer.drain_conn()
                    return None, known
                if answer.status != 200:
                    raise NotFetched(f"answered with HTTP {answer.status}", answer.status in RETRIES.status_forcelist)
                given = Validators(answer.headers.get("ETag", ""), answer.headers.get("Last-Modified", ""))
                return self._body(answer), given
        except urllib3.exceptions.LocationValueError:
            raise NotFetched("with an address that cannot be read") from None
        except (urllib3.exceptions.HTTPError, OSError, ValueError):
            raise NotFetched("on a host that failed or did not answer", may_pass=True) from None

    def _body(self, answer: urllib3.BaseHTTPResponse) -> bytes:
        content, deadline = bytearray(), time.monotonic() + DEADLINE_SECONDS
        while chunk := answer.read1(2**16):
            content += chunk
            if len(content) > self._max_bytes:
                raise NotFetched(f"larger than {self._max_bytes // 2**20} MiB")
            if time.monotonic() > deadline:
                raise NotFetched("on a host that sent too slowly", may_pass=True)
        return bytes(content)

    def close(self) -> None:
        self._pools.clear()
