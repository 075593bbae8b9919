"""What a filter takes and gives."""

import doctest
import re

import pytest
from support import DATA, change, changes, reasons

import floodmark
from floodmark import Decoded, Filter, FullInRange, InvalidError, MemoryStore, Position, Reason, Record


@pytest.fixture
def dedup():
    with Filter(MemoryStore()) as dedup:
        yield dedup


@pytest.mark.parametrize("module", [floodmark.dedup, floodmark.watermarks, floodmark.coordinates])
def test_the_examples_in_the_documentation_run(module):
    failed, tried = doctest.testmod(module, extraglobs={"MemoryStore": MemoryStore})
    assert tried and not failed


def test_the_reasons_are_those_of_the_wit():
    cases = re.search(r"enum reason \{(.*?)\n    }", (DATA / "../../wit/dedup.wit").read_text(), re.S)[1]
    assert re.findall(r"^ +([a-z-]+),", cases, re.M) == list(Reason)


def test_a_repeat_names_its_original(dedup):
    *_, repeat = verdicts = dedup.judge([change(1, 10), change(2, 2**40), change(3, 2**41), change(2, 2**42)])
    assert list(map(bool, verdicts)) == [True, True, True, False]
    assert (repeat.reason, repeat.original) == (Reason.REPEAT, (0, 2**40))


def test_the_very_records_come_back_from_a_batch_of_many_pieces(dedup):
    records = changes(*range(1, 3000), *range(1, 3001))
    passed = dedup.passing(iter(records))
    assert list(map(id, passed)) == list(map(id, records[:2999] + records[-1:]))


def test_a_batch_over_the_size_of_a_piece_is_split(dedup):
    junk = bytes(30 << 20)
    assert len(dedup.passing([*changes(1, 2), junk, junk, junk, change(1)])) == 5


def test_any_buffer_is_bytes_and_none_is_a_tombstone(dedup):
    value = change(1).value
    verdicts = dedup.judge([Record(bytearray(value), memoryview(b"1")), Record(None, b"2"), b"\xff"])
    assert [it.reason for it in verdicts] == ["new", "lone-tombstone", "unreadable"]


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ("{}", "expected a Record or bytes, and got str"),
        (None, "got NoneType"),
        (Record(""), "expected bytes, and got str"),
        (Record(0), "got int"),
        (Record(b"", "1"), "got str"),
        (Record(b"", topic=b"t"), "expected str"),
        (Record(b"", topic="\ud800"), "surrogates"),
        (Record(b"", partition=-1), "-1 is not an unsigned integer of 32 bits"),
        (Record(b"", offset=2**63), "is not a signed integer of 64 bits"),
        (Record(b"", timestamp_ms=1.5), "1.5 is not"),
        (Record(b"", headers=[("a", "b")]), "got str"),
    ],
)
def test_a_wrong_record_is_named_and_its_batch_is_not_judged(dedup, record, cause):
    dedup.judge(changes(1, 2))
    with pytest.raises(InvalidError, match=f"record 1500: .*{cause}"):
        dedup.judge([*changes(*range(3, 1503)), record])
    assert reasons(dedup, 1, 2, 3) == "repeat repeat new"


def test_one_record_is_no_batch(dedup):
    with pytest.raises(InvalidError, match="a list of records"):
        dedup.judge(change(1))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"windw": 5}, '"windw" is not a setting'),
        ({"window": 0}, "window"),
        ({"window": "9"}, "window is '9'"),
        ({"window": -1}, "-1 is not an unsigned"),
        ({"strategy": "best"}, "'best' is no strategy"),
        ({"sink": "file"}, "keyed or append"),
        ({"broker_replays": "no"}, "True or False"),
    ],
)
def test_a_wrong_setting_is_named(options, cause):
    with pytest.raises(InvalidError, match=cause):
        Filter(MemoryStore(), **options)


def test_places_are_a_string_or_a_list():
    events = [Record(b'{"at":%d,"a,b":%d}' % pair, b"1") for pair in enumerate([5, 6])] + [Record(b'{"at":0}', b"1")]
    with Filter(MemoryStore(), position="/at", ignore=["/a,b"]) as dedup:
        assert dedup.passing(events) == events[:2]


@pytest.mark.parametrize("strategy", ["window", "ordered", "full", "none", FullInRange(5, 9, 2)])
def test_the_status_shows_the_last_commit(strategy):
    with Filter(MemoryStore(), strategy=strategy, window=77, stream="s") as dedup:
        dedup.judge([change(1, 40)])
        dedup.commit(b"\0mark")
        dedup.judge([change(2, 41)])
        [status] = dedup.status()
        assert (status.topic, status.last_offset, status.strategy, status.window) == ("orders", 40, strategy, 77)
        assert (dedup.bookmark(), sum(dedup.stats().counters.by_reason.values())) == (b"\0mark", 2)
        assert [it.topic for it in dedup.reach()] == ["orders"]


def test_a_transaction_commits_or_rolls_back(dedup):
    with dedup.transaction():
        dedup.judge(changes(1, 2))
    with pytest.raises(OSError), dedup.transaction():
        dedup.judge(changes(3, 4))
        raise OSError
    assert reasons(dedup, 1, 2, 3) == "repeat repeat new"


def test_a_partition_count_of_one_lets_the_first_keyless_repeat_be_dropped(dedup):
    rows = [it._replace(key=None) for it in changes(1, 2, 1)]
    dedup.set_partition_count("orders", 1)
    assert dedup.passing(rows) == rows[:2]


def test_decoded_changes_are_judged(dedup):
    decoded = [Decoded(Record(None, b"1"), "log", Position(address=it), "write", b"row") for it in (1, 2, 1)]
    assert [it.reason for it in dedup.judge_decoded(decoded)] == ["new", "new", "repeat"]


def test_an_unknown_connector_gives_one_notice(dedup):
    dedup.judge([b'{"source":{"connector":"paper"},"op":"c"}'] * 2)
    assert [(it.kind, it.subject) for it in dedup.take_notices()] == [("unknown-connector", "paper")]


def test_a_dump_may_be_cut_anywhere_and_a_rollback_begins_another(dedup):
    dump = b"".join(b"k\xff\t" + it.value + b"\r\n" for it in changes(1, 2, 1))
    dedup.sift(b"half a li")
    dedup.rollback()
    answers = [dedup.sift(dump[at : at + 1], at == len(dump)) for at in range(len(dump) + 1)]
    assert b"".join(it.passed for it in answers) == dump[: len(dump) // 3 * 2]
    assert [reason for it in answers for reason in it.reasons] == ["new", "new", "repeat"]
    with pytest.raises(InvalidError, match="got str"):
        dedup.sift("text")


@pytest.mark.parametrize(
    ("answer", "error", "cause"),
    [(["junk"], InvalidError, "schema 7: "), ("{}", InvalidError, "a list"), (None, KeyError, "7")],
)
def test_a_schema_source_that_fails_rolls_back(answer, error, cause):
    def schemas(name, subject):
        assert subject == "orders-value"
        return answer or {}[name]

    with Filter(MemoryStore(), schemas=schemas) as dedup:
        with pytest.raises(error, match=cause):
            dedup.judge([*changes(1, 2), Record(b"\0\0\0\0\7\2", topic="orders")])
        assert reasons(dedup, 1, 2) == "new new"


def test_a_reset_forgets_a_topic_and_replaces_its_writer():
    store = MemoryStore()
    with Filter(store) as dedup:
        dedup.judge(changes(1, 2))
        dedup.commit()
        assert [floodmark.reset(store, "orders") for _ in range(2)] == [True, False]
        with pytest.raises(floodmark.ReplacedError):
            dedup.commit()
