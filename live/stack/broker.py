"""Apache Kafka, as one node. Beside its plain port it has one that wants TLS and a login."""

from pathlib import Path

from live.stack.process import HOST, Process, free_port, java, run, write_properties

USER, PASSWORD = "relay", "not-for-any-log"
STORE_PASSWORD = "changeit"


class Broker(Process):
    def __init__(self, home: Path, is_tuned_for_start: bool = True) -> None:
        home.mkdir()
        self.address, self.secure_address, controller = (f"{HOST}:{free_port()}" for _ in range(3))
        self.certificate = make_certificate(home)
        login = f'org.apache.kafka.common.security.plain.PlainLoginModule required user_{USER}="{PASSWORD}";'
        settings = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"PLAINTEXT://{self.address},SASL_SSL://{self.secure_address},CONTROLLER://{controller}",
            "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT",
            "log.dirs": home / "data",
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
            # The recordings' timestamps may lie on either side of this machine's clock.
            "log.retention.ms": -1,
            "log.message.timestamp.after.max.ms": 2**63 - 1,
            # The rest shortens the wait after a kill, and saves memory.
            "broker.heartbeat.interval.ms": 500,
            "broker.session.timeout.ms": 4_000,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1_000,
            "transaction.abort.timed.out.transaction.cleanup.interval.ms": 500,
            "log.cleaner.backoff.ms": 1_000,
            "log.cleaner.dedupe.buffer.size": 8 << 20,
            "log.index.size.max.bytes": 1 << 20,
        }
        properties = write_properties(home / "server.properties", settings)
        run(java("kafka.tools.StorageTool", "format", "-t", "floodmark-live-cluster", "-c", properties), home)
        command = java("kafka.Kafka", properties, is_tuned_for_start=is_tuned_for_start)
        super().__init__(home, command, ready="Kafka Server started")


def make_certificate(home: Path) -> Path:
    keytool = ["keytool", "-keystore", "keys.p12", "-storepass", STORE_PASSWORD]
    run([*keytool, "-genkeypair", "-keyalg", "EC", "-dname", f"CN={HOST}", "-ext", f"SAN=IP:{HOST}"], home)
    run([*keytool, "-exportcert", "-rfc", "-file", "broker.pem"], home)
    return home / "broker.pem"
