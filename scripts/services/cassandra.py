"""One Cassandra node, with a login and optional TLS."""

import json
import subprocess
from pathlib import Path
from typing import Any

from recsys.java import find_java
from scripts.services.server import LOOPBACK, fetch_jars, free_ports, launch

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


def _make_certificate(home: Path) -> dict[str, object]:
    """Writes ca.pem, and returns the settings that make Cassandra offer it."""
    keytool = [str(find_java().resolve().with_name("keytool")), "-keystore", "keys.p12", "-storepass", "loopback"]
    for options in (
        ["-genkeypair", "-keyalg", "RSA", "-dname", "CN=test", "-ext", f"san=ip:{LOOPBACK}"],
        ["-exportcert", "-rfc", "-file", "ca.pem"],
    ):
        subprocess.run([*keytool, *options], cwd=home, capture_output=True, check=True)
    return {"enabled": True, "optional": True, "keystore": "keys.p12", "keystore_password": "loopback"}


def start(home: Path) -> dict[str, Any]:
    client_port, storage_port = free_ports(2)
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
        "client_encryption_options": _make_certificate(home),
        "auto_snapshot": False,
    }
    (home / "cassandra.yaml").write_text(json.dumps(config))
    (home / "logback.xml").write_text(_LOGGING)
    run(home, "Created default superuser")
    login = {"username": "cassandra", "password": "cassandra"}  # the one that every new Cassandra has
    return {"hosts": [LOOPBACK], "port": client_port, "ca_file": str(home / "ca.pem"), **login}


def run(home: Path, *also_logged: str) -> None:
    """With the settings and the data that are in `home`."""
    jars = fetch_jars("cassandra", ("org.apache.cassandra", "cassandra-all", "5.0.9"))
    properties = {
        "jdk.attach.allowAttachSelf": "true",
        "io.netty.tryReflectionSetAccessible": "true",
        "logback.configurationFile": "logback.xml",
        "cassandra-foreground": "yes",
        "cassandra.config": (home / "cassandra.yaml").as_uri(),
        "cassandra.storagedir": home,
        "cassandra.triggers_dir": home,
        "cassandra.skip_wait_for_gossip_to_settle": 0,
        "cassandra.superuser_setup_delay_ms": 0,
    }
    command = [
        *(str(find_java()), "-Xms512m", "-Xmx2g", f"-javaagent:{next(jars.glob('jamm-*.jar'))}"),
        *(f"--add-exports={package}=ALL-UNNAMED" for package in _EXPORTS.split()),
        *(f"--add-opens={package}=ALL-UNNAMED" for package in _OPENS.split()),
        *(f"-D{name}={value}" for name, value in properties.items()),
        *("-cp", f"{jars}/*", "org.apache.cassandra.service.CassandraDaemon"),
    ]
    launch(home / "cassandra.log", command, ["Starting listening for CQL", *also_logged])
