"""Views and trackers."""

from decimal import Decimal

import pytest
from support import DATA, change, lines_of

from floodmark import WHOLE_VIEW, Change, InvalidError, MemoryStore, Number, Record, Tracker, View


@pytest.fixture
def view():
    with View(MemoryStore(), "totals") as view:
        yield view


def delta_of(line):
    return line and (WHOLE_VIEW if line["partitions"] == "all" else list(map(tuple, line["partitions"])))


@pytest.mark.parametrize("name", sorted(it.stem for it in DATA.glob("vectors/watermarks/*.oldest")))
def test_the_answers_are_the_originals(view, name):
    calls, answers, [oldest] = (
        lines_of(f"vectors/watermarks/{name}.{it}") for it in ("in.jsonl", "out.jsonl", "oldest")
    )
    changes = [Change(it["source_ts"], delta_of(it)) for it in calls]
    assert view.judge(changes) == list(map(delta_of, answers))
    view.commit(changes)
    assert (view.oldest() or [None])[0] == oldest


def test_values_of_different_types_are_different_keys_and_come_back_as_they_went(view):
    keys = [(it,) for it in (1, True, "1", 1.0, Decimal("1.00"), Number("1e0"), 2**70, None)]
    for age, key in enumerate(keys):
        [(back,)] = view.suppress(100 - age, [key])
        assert str(back) == str(key[0])
        assert view.suppress(0, [(back,)]) is None
    assert (view.forget(keys[:2]), view.forget_older(95), view.oldest().source_ts) == (2, 2, 95)
    view.forget_all()
    assert view.oldest() is None


@pytest.mark.parametrize("delta", [["eu"], "all", [[b"eu"]], [[float("nan")]]])
def test_a_wrong_delta_is_refused(view, delta):
    with pytest.raises(InvalidError):
        view.suppress(1, delta)


def test_records_are_read_with_their_schemas():
    with View(MemoryStore(), "totals", schemas=lambda *_: []) as view:
        [known, unknown] = view.read(["region"], [change(5), Record(b"\0\0\0\0\7\2")])
    assert (known, unknown.delta) == ((5, [("eu",)], None), WHOLE_VIEW)


def test_a_tracker_advances_only_at_its_commit():
    with Tracker(MemoryStore(), "totals", ["region"], gather=True, time_zone="Europe/Berlin") as tracker:
        with tracker.transaction():
            tracker.judge([change(5), change(6, region="us"), change(7)])
            assert (sorted(tracker.due()), tracker.oldest(), tracker.is_full()) == ([("eu",), ("us",)], None, False)
        assert tracker.oldest() == (6, ("us",))
        assert tracker.judge_changes([Change(6, [["eu"], ["us"]])]) == [[("us",)]]
