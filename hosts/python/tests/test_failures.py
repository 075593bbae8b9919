"""Whatever goes wrong is an exception, and costs no change."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import Meddled, change, changes, reasons

import floodmark
from floodmark import Filter, MemoryStore, Tracker, View


@pytest.mark.parametrize("failure", [LookupError("mine"), TypeError("mine"), KeyboardInterrupt()])
@pytest.mark.parametrize("name", ["scan", "get", "write", "commit"])
def test_a_stores_exception_arrives_as_itself_and_the_filter_goes_on_from_its_last_commit(name, failure):
    store = Meddled()
    with Filter(store) as dedup:
        dedup.judge(changes(1, 2))
        dedup.commit()
        dedup.rollback()
        store.fail_once(name, failure)
        with pytest.raises(type(failure)) as caught:
            dedup.judge(changes(3, 4))
            dedup.commit()
        assert caught.value is failure
        # This store has no transaction, so a write stands without its commit.
        assert reasons(dedup, 1, 2, 3) == "repeat repeat " + ("repeat" if name == "commit" else "new")


@pytest.mark.parametrize(
    "use", [Filter, lambda it: View(it, "v").oldest(), lambda it: Tracker(it, "v", ["a"]).oldest()]
)
def test_so_it_does_from_every_other_call(use):
    store, failure = Meddled(), OSError("mine")
    for name in "get", "scan":
        store.fail_once(name, failure)
    with pytest.raises(OSError) as caught:
        use(store)
    assert caught.value is failure


@pytest.mark.parametrize(
    ("name", "answer"),
    [("get", []), ("get", ["text"]), ("get", None), ("scan", None), ("scan", [b"ab"]), ("scan", [(b"", b"")] * 9999)],
)
def test_an_answer_that_no_store_may_give_is_an_error(name, answer):
    store = Meddled()
    store.once(name, lambda *_: answer)
    with pytest.raises(floodmark.StoreError, match=f"Meddled.{name} gave a wrong answer"):
        Filter(store)


@pytest.mark.parametrize("call", [Filter.stats, Filter.close, Filter.rollback])
def test_a_store_cannot_call_back(call):
    store = Meddled()
    with Filter(store) as dedup:
        store.once("write", lambda _: call(dedup))
        with pytest.raises(floodmark.InvalidError, match="called back"):
            dedup.commit(b"")
        assert reasons(dedup, 1) == "new"


def test_a_trap_is_an_error_for_good_and_leaves_the_last_commit():
    store = MemoryStore()
    with Filter(store, window=10, memory_limit_bytes=16 << 20) as dedup:
        dedup.judge(changes(1, 2))
        dedup.commit()
        for call in lambda: dedup.judge([bytes(20 << 20)]), dedup.commit, dedup.stats:
            with pytest.raises(floodmark.TrapError, match="16 MiB"):
                call()
    assert reasons(Filter(store), 1, 2, 3) == "repeat repeat new"


def test_a_closed_filter_is_an_error_and_has_committed_nothing():
    store = MemoryStore()
    with Filter(store) as dedup:
        dedup.judge(changes(1, 2))
    for call in dedup.commit, dedup.rollback, dedup.stats, lambda: dedup.judge([b""]), lambda: dedup.sift(b""):
        with pytest.raises(floodmark.ClosedError):
            call()
    dedup.close()
    assert reasons(Filter(store), 1) == "new"


def test_damage_and_another_strategy_have_errors_of_their_own():
    store = MemoryStore()
    with Filter(store) as dedup:
        dedup.judge(changes(1))
        dedup.commit()
    with pytest.raises(floodmark.ConflictError, match="ordered"):
        Filter(store, strategy="ordered")
    store.write([(key, value[:-1]) for key, value in store.scan(b"p", b"", 9)])
    with pytest.raises(floodmark.StateError, match="orders"):
        Filter(store)


def test_threads_take_turns(tmp_path):
    def work(partition):
        records = [change(lsn)._replace(topic=str(partition)) for lsn in [*range(1, 200), 1]]
        passed = sum(len(dedup.passing(records[first : first + 10])) for first in range(0, 200, 10))
        dedup.commit()
        return passed

    with Filter(tmp_path / "state") as dedup, ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(8))) == [199] * 8


INTERRUPTED = """
import random, signal, time, floodmark
from support import changes
signal.signal(signal.SIGALRM, signal.default_int_handler)
store, batch, delays = floodmark.MemoryStore(), changes(*range(1, 2000)), random.Random(1)
for attempt in range(300):
    with floodmark.Filter(store, stream=str(attempt), window=2000) as dedup:
        dedup.judge(batch)
        try:
            signal.setitimer(signal.ITIMER_REAL, delays.uniform(1e-5, 1e-3))
            dedup.commit()
            for _ in range(5000):
                time.sleep(0.001)
            raise SystemExit("the interrupt was lost")
        except KeyboardInterrupt:
            pass
        dedup.rollback()
        assert len(dedup.passing(batch)) in (0, len(batch))
"""


def test_ctrl_c_in_the_middle_of_a_commit_does_not_crash_the_process():
    done = subprocess.run(
        [sys.executable, "-c", INTERRUPTED], cwd=Path(__file__).parent, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
