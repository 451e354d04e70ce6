"""An Apache Kafka broker of the tests' own, on 127.0.0.1."""

import hashlib
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import trustme
from cryptography.hazmat.primitives import serialization
from filelock import FileLock

from tests.servers.support import NotInstalledError, free_port

USERNAME, PASSWORD = "tests", "kafka-s3cret"

_POM = Path(__file__).with_name("pom.xml")
_CLUSTER_ID = "c3RyZWFtLWFkLXRlc3RzAA"
_START_SECONDS = 240
# A short life on few cores: compile little, and collect garbage in one thread.
_JAVA = ("java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")
_PROPERTIES = """
process.roles=broker,controller
node.id=1
log.dirs={folder}/data
listeners=PLAINTEXT://{plain},SASL_SSL://{secure},CONTROLLER://{controller}
advertised.listeners=PLAINTEXT://{plain},SASL_SSL://{secure},CONTROLLER://{controller}
controller.listener.names=CONTROLLER
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT
controller.quorum.bootstrap.servers={controller}
auto.create.topics.enable=false
offsets.topic.num.partitions=1
offsets.topic.replication.factor=1
transaction.state.log.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=2000
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=4000
log.cleaner.dedupe.buffer.size=2000000
ssl.keystore.type=PEM
ssl.keystore.location={folder}/broker.pem
ssl.truststore.type=PEM
ssl.truststore.location={folder}/ca.pem
listener.name.sasl_ssl.ssl.client.auth=required
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512
listener.name.sasl_ssl.plain.sasl.jaas.config=\
org.apache.kafka.common.security.plain.PlainLoginModule required user_{username}="{password}";
listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=\
org.apache.kafka.common.security.scram.ScramLoginModule required;
"""


def jars():
    """Maven fetches them once, into the user's cache."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "stream-ad")
    folder = cache / f"kafka-{hashlib.sha256(_POM.read_bytes()).hexdigest()[:12]}"
    if not shutil.which("java") or not (folder.exists() or shutil.which("mvn")):
        raise NotInstalledError(
            "These tests need Java 17 and Maven: apt-get install default-jre-headless maven"
        )
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(cache / "lock"), tempfile.TemporaryDirectory(dir=cache) as work:
        if not folder.exists():
            shutil.copy(_POM, work)
            goal = (
                "--quiet",
                "--batch-mode",
                "dependency:copy-dependencies",
                "-DoutputDirectory=jars",
            )
            done = subprocess.run(["mvn", *goal], cwd=work, capture_output=True, text=True)
            if done.returncode:
                raise NotInstalledError(f"Maven could not fetch Kafka:\n{done.stdout}")
            Path(work, "jars").rename(folder)
    return folder


class Broker:
    """`address` is open to all. `secure` wants TLS, a client certificate and SASL."""

    def __enter__(self):
        self._java = [*_JAVA, "-cp", f"{jars()}/*"]
        self.folder = Path(tempfile.mkdtemp(prefix="stream-ad-kafka-"))
        self.address, self.secure, controller = (f"127.0.0.1:{free_port()}" for _ in range(3))
        self._issue_certificates()
        self._file = self.folder / "server.properties"
        addresses = {"plain": self.address, "secure": self.secure, "controller": controller}
        self._file.write_text(
            _PROPERTIES.format(
                folder=self.folder, username=USERNAME, password=PASSWORD, **addresses
            )
        )
        scram = f"SCRAM-SHA-512=[name={USERNAME},password={PASSWORD}]"
        tool = ("kafka.tools.StorageTool", "format", "--standalone", "--add-scram", scram)
        command = [*self._java, *tool, "--cluster-id", _CLUSTER_ID, "--config", self._file]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-5000:]
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self.folder)

    def start(self):
        log, deadline = self.folder / "log", time.monotonic() + _START_SECONDS
        with log.open("w") as output:
            command = [*self._java, "kafka.Kafka", self._file]
            self._process = subprocess.Popen(command, stdout=output, stderr=output)
        while "Kafka Server started" not in log.read_text():
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.crash()
                raise AssertionError(f"The broker did not start:\n{log.read_text()[-5000:]}")
            time.sleep(0.1)

    def crash(self):
        self._process.kill()
        self._process.wait()

    def _issue_certificates(self):
        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.folder / "ca.pem")
        for name in ("broker", "client"):
            issued = authority.issue_cert("127.0.0.1")
            key = serialization.load_pem_private_key(issued.private_key_pem.bytes(), None)
            pkcs8 = key.private_bytes(  # The only form that Kafka reads.
                serialization.Encoding.PEM,
                serialization.PrivateFormat.PKCS8,
                serialization.NoEncryption(),
            )
            (self.folder / f"{name}.pem").write_bytes(pkcs8 + issued.cert_chain_pems[0].bytes())
