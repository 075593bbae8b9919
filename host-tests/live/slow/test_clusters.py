"""`make test-clusters`: each of these starts a Kafka of its own."""

import random
import re
from pathlib import Path

import pytest
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)

from live.changes import insert, inserts
from live.pipeline import pipeline
from live.stack.broker import ACCESS_RULES, PASSWORD, USER, Broker, Cluster
from live.stack.kafka import Kafka, by_partition
from live.stack.process import ROOT, wait_for
from live.stack.relay import Group


def allow(kafka: Kafka, kind: ResourceType, name: str, operations: list[str]) -> None:
    """A name that ends with a dash is a prefix."""
    pattern = ResourcePatternType.PREFIXED if name.endswith("-") else ResourcePatternType.LITERAL
    wanted = [AclOperation[re.sub("(?<=.)([A-Z])", r"_\1", it).upper()] for it in operations]
    rules = [AclBinding(kind, name, pattern, f"User:{USER}", "*", it, AclPermissionType.ALLOW) for it in wanted]
    for answer in kafka.admin.create_acls(rules).values():
        answer.result()


def log_in(group: Group, cluster: Cluster) -> None:
    """Has the group's relays log in with SCRAM, as a user with the rights in the manual's table and no others."""
    kafka, manual = group.kafka, (ROOT / "docs/relay.md").read_text()
    resources = {
        "The group": (ResourceType.GROUP, [group.name]),
        "The inputs": (ResourceType.TOPIC, [group.source]),
        "The outputs": (ResourceType.TOPIC, [group.output]),
        "`__floodmark_outputs`": (ResourceType.TOPIC, ["__floodmark_outputs"]),
        "Topics that begin with `floodmark-GROUP-`": (ResourceType.TOPIC, [f"floodmark-{group.name}-"]),
        "Transactional ids that begin with `floodmark-GROUP-`": (
            ResourceType.TRANSACTIONAL_ID,
            [f"floodmark-{group.name}-"],
        ),
    }
    for row, (kind, names) in resources.items():
        rights = re.search(rf"^\| {row} \| (.*) \|$", manual, re.M)[1]
        for name in names:
            allow(kafka, kind, name, re.findall(r"\b(?:Read|Write|Create|Alter|DescribeConfigs)\b", rights))
    secret = UserScramCredentialUpsertion(
        USER, ScramCredentialInfo(ScramMechanism.SCRAM_SHA_512, 4_096), PASSWORD.encode()
    )
    kafka.admin.alter_user_scram_credentials([secret])[USER].result()
    group.brokers = cluster.secure_address
    group.settings |= {"security.protocol": "SASL_SSL", "ssl.ca.location": cluster.certificate}
    group.settings |= {"sasl.mechanism": "SCRAM-SHA-512", "sasl.username": USER, "sasl.password": PASSWORD}
    wait_for("the login to work", lambda: "there is no state topic" in group.command("status").stderr)


def leader_of(topic: str, kafka: Kafka, cluster: Cluster) -> Broker:
    """Waits first until every partition has all its replicas in step, so that a kill loses one of three."""

    def settled_leader() -> int | None:
        topics = kafka.admin.list_topics(timeout=60).topics
        is_settled = all(len(it.isrs) == 3 for topic in topics.values() for it in topic.partitions.values())
        return topics[topic].partitions[0].leader if is_settled else None

    return cluster.brokers[wait_for("all replicas", settled_leader, pause_seconds=0.5) - 1]


@pytest.mark.parametrize("is_secured", [False, True])
def test_three_brokers_lose_leaders_and_coordinators_and_every_change_comes_out_once(
    tmp_path: Path, is_secured: bool
) -> None:
    with (
        Cluster(tmp_path / "kafka", 3, ACCESS_RULES if is_secured else {}) as cluster,
        pipeline(tmp_path, cluster, (lambda group: log_in(group, cluster)) if is_secured else None) as live,
    ):
        group = live.group
        for topic, victim in [
            (group.source, live.connect),
            ("__transaction_state", group.relays[0]),
            (group.output, live.connect),
            ("__consumer_offsets", group.relays[1]),
        ]:
            live.kill_during(12_500, victim)
            live.kill_during(12_500, leader_of(topic, group.kafka, cluster))
        live.check(100_000)
        assert group.command("status").returncode == 0


def test_an_output_that_the_user_may_not_write_pauses_only_its_input(tmp_path: Path) -> None:
    with (
        Cluster(tmp_path / "kafka", 1, ACCESS_RULES) as cluster,
        Group(Kafka(cluster.address), tmp_path, "clean") as group,
    ):
        kafka, group.output = group.kafka, f"{group.source}.out"
        group.create_topics()
        log_in(group, cluster)
        for topic, operations in [("other", ["Read"]), ("other.out", ["Describe"])]:
            kafka.create(topic, 1)
            allow(kafka, ResourceType.TOPIC, topic, [*operations, "DescribeConfigs"])
        kafka.write("other", inserts(range(30), partitions=1))
        group.write(inserts(range(30)))
        relay = group.start(source=f"{group.source},other", to="{topic}.out").says("paused other partition 0 offset 0")
        group.catch_up(relay)
        allow(kafka, ResourceType.TOPIC, "other.out", ["Write"])
        group.catch_up(relay, "other")
        assert kafka.read("other.out") == inserts(range(30), partitions=1)
        assert group.read() == by_partition(inserts(range(30)))


def test_under_a_quota_the_batches_shrink_and_all_is_relayed(tmp_path: Path) -> None:
    with Cluster(tmp_path / "kafka") as cluster, Group(Kafka(cluster.address), tmp_path, "clean") as group:
        quota = ["--add-config", "producer_byte_rate=200000", "--entity-type", "clients", "--entity-name", "slow"]
        cluster.tool("kafka.admin.ConfigCommand", "--alter", *quota)
        group.create_topics()
        noise = random.Random(1)
        records = [insert(number, note=noise.randbytes(500).hex()) for number in range(12_000)]
        group.write(records)
        relay = group.start(settings={"client.id": "slow", "transaction.timeout.ms": 20_000})
        group.catch_up(relay)
        print(relay.log)
        assert group.read() == by_partition(records)
        assert relay.metrics()["setbacks_total"] <= 1


@pytest.mark.parametrize("setting", ["transaction.state.log.replication.factor", "offsets.topic.replication.factor"])
def test_one_broker_that_wants_three_replicas_is_named(tmp_path: Path, setting: str) -> None:
    with (
        Cluster(tmp_path / "kafka", 1, {setting: 3}) as cluster,
        Group(Kafka(cluster.address), tmp_path, "clean") as group,
    ):
        group.create_topics()
        group.start().fails(f"{setting} is 3, and the cluster has 1 broker")
