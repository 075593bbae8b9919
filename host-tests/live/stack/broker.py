"""Apache Kafka, as one broker and its controller. One port is plain, and one wants TLS and a login."""

from collections.abc import Mapping
from pathlib import Path
from typing import Self

from live.stack.process import HOST, Process, free_port, java, run, wait_for, write_properties

USER, PASSWORD = "relay", "not-for-any-log"
STORE_PASSWORD = "changeit"


class Broker(Process):
    def __init__(self, home: Path, is_tuned_for_start: bool = True) -> None:
        home.mkdir()
        self.address, self.secure_address, controller = (f"{HOST}:{free_port()}" for _ in range(3))
        self.certificate = make_certificate(home)
        login = f'org.apache.kafka.common.security.plain.PlainLoginModule required user_{USER}="{PASSWORD}";'
        shared = {
            "controller.quorum.voters": f"0@{controller}",
            "controller.listener.names": "CONTROLLER",
            "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT",
            "broker.heartbeat.interval.ms": 500,
            "broker.session.timeout.ms": 4_000,
            "controller.quorum.append.linger.ms": 0,
        }
        settings = {
            "listeners": f"PLAINTEXT://{self.address},SASL_SSL://{self.secure_address}",
            "auto.create.topics.enable": "false",
            "sasl.enabled.mechanisms": "PLAIN",
            "listener.name.sasl_ssl.plain.sasl.jaas.config": login,
            "ssl.keystore.location": home / "keys.p12",
            "ssl.keystore.password": STORE_PASSWORD,
            "offsets.topic.num.partitions": 1,
            "offsets.topic.replication.factor": 1,
            "transaction.state.log.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            # The recordings' timestamps may lie ahead of this machine's clock.
            "log.message.timestamp.after.max.ms": 2**63 - 1,
            # The rest shortens the wait after a kill, and saves memory.
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1_000,
            "transaction.abort.timed.out.transaction.cleanup.interval.ms": 500,
            "log.cleaner.backoff.ms": 1_000,
            "log.initial.task.delay.ms": 0,
            "log.retention.check.interval.ms": 1_000,
            "log.cleaner.dedupe.buffer.size": 8 << 20,
            "log.index.size.max.bytes": 1 << 20,
        }
        own = {"listeners": f"CONTROLLER://{controller}"}
        self.controller = Process(home / "controller", java(*node(home / "controller", "controller", 0, shared | own)))
        command = java(*node(home, "broker", 1, shared | settings), is_tuned_for_start=is_tuned_for_start)
        super().__init__(home, command, ready="Kafka Server started")

    def start(self) -> Self:
        if self.starts:
            # A broker that comes back before it is fenced acts as its old self for a moment. If it ends a
            # transaction just then, it can skip the markers, and leave the transaction open for good.
            wait_for("the controller to fence the broker", self.is_fenced)
        else:
            self.controller.start()
        return super().start()

    def is_fenced(self) -> bool:
        log = self.controller.log
        return log.rfind("Fencing broker") > log.rfind("unfence has been granted")

    def __exit__(self, *_: object) -> None:
        self.kill()
        self.controller.kill()


def node(home: Path, role: str, number: int, settings: Mapping[str, object]) -> tuple[str, Path]:
    """Prepares a node's directory, and returns its main class and its settings."""
    home.mkdir(exist_ok=True)
    own = {"process.roles": role, "node.id": number, "log.dirs": home / "data"}
    properties = write_properties(home / "server.properties", {**own, **settings})
    run(java("kafka.tools.StorageTool", "format", "-t", "floodmark-live-cluster", "-c", properties), home)
    return "kafka.Kafka", properties


def make_certificate(home: Path) -> Path:
    keytool = ["keytool", "-keystore", "keys.p12", "-storepass", STORE_PASSWORD]
    run([*keytool, "-genkeypair", "-keyalg", "EC", "-dname", f"CN={HOST}", "-ext", f"SAN=IP:{HOST}"], home)
    run([*keytool, "-exportcert", "-rfc", "-file", "broker.pem"], home)
    return home / "broker.pem"
