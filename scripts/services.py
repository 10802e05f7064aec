"""Starts and stops the servers that the tests use, on loopback: a real Cassandra, with a login and optional TLS.

usage: services.py start|stop

Its jars stay in .venv. Its data, log and settings are in build/services, and are new at each start.
"""

import json
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from recsys.java import find_java, ivy_command

JARS = Path(sys.prefix, "share", "recsys", "cassandra")
HOME = Path(__file__).resolve().parents[1] / "build" / "services" / "cassandra"
# What the tests read. The login is the one that every new Cassandra has.
SETTINGS = HOME / "settings.json"
MAIN_CLASS = "org.apache.cassandra.service.CassandraDaemon"
LOOPBACK = "127.0.0.1"
START_SECONDS = 180
_EXPORTS = """java.base/jdk.internal.misc java.base/java.lang.ref java.sql/java.sql jdk.unsupported/sun.misc
    java.management.rmi/com.sun.jmx.remote.internal.rmi java.management/com.sun.jmx.remote.security
    java.rmi/sun.rmi.registry java.rmi/sun.rmi.server"""
_OPENS = """java.base/java.lang java.base/java.lang.module java.base/java.lang.reflect java.base/java.io
    java.base/java.nio java.base/java.util java.base/sun.nio.ch java.base/jdk.internal.loader
    java.base/jdk.internal.ref java.base/jdk.internal.reflect java.base/jdk.internal.math
    java.base/jdk.internal.module java.base/jdk.internal.util.jar jdk.management/com.sun.management.internal"""
_LOGGING = """<configuration>
<appender name="out" class="ch.qos.logback.core.ConsoleAppender">
<encoder><pattern>%p %m%n</pattern></encoder></appender>
<root level="INFO"><appender-ref ref="out"/></root>
</configuration>"""


def fetch_jars() -> None:
    if not (JARS / "complete").exists():
        print("fetching Cassandra", file=sys.stderr)
        JARS.mkdir(parents=True, exist_ok=True)
        command = ivy_command("org.apache.cassandra", "cassandra-all", "5.0.9", transitive=True)
        fetched = subprocess.run(command, cwd=JARS, capture_output=True, text=True, check=False)
        if fetched.returncode:
            sys.exit(fetched.stdout[-3000:] + fetched.stderr[-3000:])
        (JARS / "complete").touch()


def free_ports() -> tuple[int, int]:
    with socket.create_server((LOOPBACK, 0)) as first, socket.create_server((LOOPBACK, 0)) as second:
        return first.getsockname()[1], second.getsockname()[1]


def make_certificate() -> dict[str, object]:
    """Writes ca.pem, and returns the settings that make Cassandra offer it."""
    keytool = [str(find_java().resolve().with_name("keytool")), "-keystore", "keys.p12", "-storepass", "loopback"]
    for options in (
        ["-genkeypair", "-keyalg", "RSA", "-dname", "CN=test", "-ext", f"san=ip:{LOOPBACK}"],
        ["-exportcert", "-rfc", "-file", "ca.pem"],
    ):
        subprocess.run([*keytool, *options], cwd=HOME, capture_output=True, check=True)
    return {"enabled": True, "optional": True, "keystore": "keys.p12", "keystore_password": "loopback"}


def start() -> None:
    stop()
    fetch_jars()
    HOME.mkdir(parents=True)
    client_port, storage_port = free_ports()
    seeds = [{"seeds": f"{LOOPBACK}:{storage_port}"}]
    config = {
        "partitioner": "org.apache.cassandra.dht.Murmur3Partitioner",
        "commitlog_sync": "periodic",
        "commitlog_sync_period": "10s",
        "endpoint_snitch": "SimpleSnitch",
        "seed_provider": [{"class_name": "org.apache.cassandra.locator.SimpleSeedProvider", "parameters": seeds}],
        "listen_address": LOOPBACK,
        "rpc_address": LOOPBACK,
        "storage_port": storage_port,
        "native_transport_port": client_port,
        "start_native_transport": True,
        "authenticator": "PasswordAuthenticator",
        "authorizer": "CassandraAuthorizer",
        "client_encryption_options": make_certificate(),
        "auto_snapshot": False,
    }
    (HOME / "cassandra.yaml").write_text(json.dumps(config))
    (HOME / "logback.xml").write_text(_LOGGING)
    properties = {
        "jdk.attach.allowAttachSelf": "true",
        "io.netty.tryReflectionSetAccessible": "true",
        "logback.configurationFile": "logback.xml",
        "cassandra-foreground": "yes",
        "cassandra.config": (HOME / "cassandra.yaml").as_uri(),
        "cassandra.storagedir": HOME,
        "cassandra.triggers_dir": HOME,
        "cassandra.skip_wait_for_gossip_to_settle": 0,
        "cassandra.superuser_setup_delay_ms": 0,
    }
    command = [
        *(str(find_java()), "-Xms512m", "-Xmx512m", f"-javaagent:{next(JARS.glob('lib/jamm-*.jar'))}"),
        *(f"--add-exports={package}=ALL-UNNAMED" for package in _EXPORTS.split()),
        *(f"--add-opens={package}=ALL-UNNAMED" for package in _OPENS.split()),
        *(f"-D{name}={value}" for name, value in properties.items()),
        *("-cp", f"{JARS}/lib/*", MAIN_CLASS),
    ]
    log = HOME / "cassandra.log"
    with log.open("w") as output:
        server = subprocess.Popen(
            command, cwd=HOME, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
        )
    (HOME / "pid").write_text(str(server.pid))
    deadline = time.monotonic() + START_SECONDS
    while not all(line in log.read_text() for line in ("Starting listening for CQL", "Created default superuser")):
        if server.poll() is not None or time.monotonic() > deadline:
            server.kill()
            sys.exit(f"Cassandra did not start. {log} ends:\n{log.read_text()[-3000:]}")
        time.sleep(0.5)
    login = {"username": "cassandra", "password": "cassandra"}
    SETTINGS.write_text(
        json.dumps({"hosts": [LOOPBACK], "port": client_port, "ca_file": str(HOME / "ca.pem"), **login})
    )
    print(f"Cassandra is on {LOOPBACK}:{client_port}", file=sys.stderr)


def stop() -> None:
    with suppress(FileNotFoundError, psutil.NoSuchProcess):
        server = psutil.Process(int((HOME / "pid").read_text()))
        if MAIN_CLASS in server.cmdline():  # else the number has passed to another process
            server.kill()
    shutil.rmtree(HOME, ignore_errors=True)


if __name__ == "__main__":
    {"start": start, "stop": stop}[sys.argv[1]]()
