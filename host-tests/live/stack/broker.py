"""Apache Kafka, as brokers and their controller. One port is plain, and one wants TLS and a login."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from live.stack.process import HOST, Process, free_port, java, run, wait_for, write_properties

USER, PASSWORD = "relay", "not-for-any-log"
STORE_PASSWORD = "changeit"
LOGIN_MODULE = "org.apache.kafka.common.security.{}.{}LoginModule required"

# The plain port is for the tests, and may do anything. A user who logs in may do only what a rule allows.
ACCESS_RULES = {
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "super.users": "User:ANONYMOUS",
}


class Broker(Process):
    def __init__(
        self, cluster: "Cluster", number: int, settings: Mapping[str, object], is_tuned_for_start: bool
    ) -> None:
        home, self.number, self.controller = cluster.home / f"broker-{number}", number, cluster.controller
        self.address, self.secure_address = (f"{HOST}:{free_port()}" for _ in range(2))
        own = {"listeners": f"PLAINTEXT://{self.address},SASL_SSL://{self.secure_address}"}
        command = java(*node(home, "broker", number, {**settings, **own}), is_tuned_for_start=is_tuned_for_start)
        super().__init__(home, command, ready="Kafka Server started")

    def start(self) -> Self:
        if self.starts:
            # A broker that comes back before it is fenced acts as its old self for a moment. If it ends a
            # transaction just then, it can skip the markers, and leave the transaction open for good.
            wait_for("the controller to fence the broker", self.is_fenced)
        return super().start()

    def is_fenced(self) -> bool:
        log = self.controller.log
        return log.rfind(f"Fencing broker {self.number}") > log.rfind(
            f"broker {self.number} to unfence has been granted"
        )


class Cluster(ExitStack):
    """`with` starts it. Each topic has a replica on every broker."""

    def __init__(
        self, home: Path, size: int = 1, settings: Mapping[str, object] | None = None, is_tuned_for_start: bool = True
    ) -> None:
        super().__init__()
        home.mkdir()
        self.home, self.certificate, controller = home, make_certificate(home), f"{HOST}:{free_port()}"
        in_sync = size // 2 + 1
        shared = {
            "controller.quorum.voters": f"0@{controller}",
            "controller.listener.names": "CONTROLLER",
            "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT",
            "broker.heartbeat.interval.ms": 500,
            "broker.session.timeout.ms": 4_000,
            "controller.quorum.append.linger.ms": 0,
            "default.replication.factor": size,
            "min.insync.replicas": in_sync,
            **(settings or {}),
        }
        plain = f'{LOGIN_MODULE.format("plain", "Plain")} user_{USER}="{PASSWORD}";'
        of_brokers = {
            "auto.create.topics.enable": "false",
            "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
            "listener.name.sasl_ssl.plain.sasl.jaas.config": plain,
            "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": LOGIN_MODULE.format("scram", "Scram") + ";",
            "ssl.keystore.location": home / "keys.p12",
            "ssl.keystore.password": STORE_PASSWORD,
            "offsets.topic.num.partitions": 1,
            "offsets.topic.replication.factor": size,
            "transaction.state.log.num.partitions": 1,
            "transaction.state.log.replication.factor": size,
            "transaction.state.log.min.isr": in_sync,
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
        self.brokers = [Broker(self, 1 + it, of_brokers | shared, is_tuned_for_start) for it in range(size)]
        self.address = ",".join(broker.address for broker in self.brokers)
        self.secure_address = ",".join(broker.secure_address for broker in self.brokers)

    def __enter__(self) -> Self:
        with ExitStack() as started:
            for process in self.controller, *self.brokers:
                started.enter_context(process)
            self.push(started.pop_all())
        return self

    def tool(self, main_class: str, *arguments: object) -> None:
        run(java(main_class, "--bootstrap-server", self.address, *arguments), self.home)


def node(home: Path, role: str, number: int, settings: Mapping[str, object]) -> tuple[str, Path]:
    """Prepares a node's directory, and returns its main class and its settings."""
    home.mkdir()
    own = {"process.roles": role, "node.id": number, "log.dirs": home / "data"}
    properties = write_properties(home / "server.properties", {**own, **settings})
    run(java("kafka.tools.StorageTool", "format", "-t", "floodmark-live-cluster", "-c", properties), home)
    return "kafka.Kafka", properties


def make_certificate(home: Path) -> Path:
    keytool = ["keytool", "-keystore", "keys.p12", "-storepass", STORE_PASSWORD]
    run([*keytool, "-genkeypair", "-keyalg", "EC", "-dname", f"CN={HOST}", "-ext", f"SAN=IP:{HOST}"], home)
    run([*keytool, "-exportcert", "-rfc", "-file", "broker.pem"], home)
    return home / "broker.pem"
