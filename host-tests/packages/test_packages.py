"""Each package, installed outside the checkout, gives the program's verdicts."""

import json
import lzma
import shutil
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from packages import installed, records_file
from packages.installed import PROGRAM, ROOT, run

DATA = ROOT / "tests/data"
SCHEMAS = {"avro": DATA / "captures/avro/pg-avro.schemas", "converters": DATA / "captures/converters/schemas"}


class Recording:
    """A dump, and what the program makes of it."""

    def __init__(self, packed, home):
        self.name, text = packed.name.removesuffix(".xz"), lzma.decompress(packed.read_bytes())
        self.dump, self.records, state, log = (home / f"{self.name}.{it}" for it in ("dump", "tsv", "state", "log"))
        self.dump.write_bytes(text)
        self.is_kcat = text.startswith(b'{"topic":')
        if self.is_kcat:
            self.records.write_text("".join(map(records_file.of_kcat, text.splitlines())), encoding="utf-8")
        self.schemas = SCHEMAS.get(packed.parent.name, home)
        self.named = [f"preset={self.name.partition('.')[0]}"] if packed.parent.name == "tools" else []
        flags = ["--schemas", self.schemas, "--state", state, "--dropped", log, *(f"--{it}" for it in self.named)]
        self.passed = run([PROGRAM, "dedup", self.dump, *flags], home)
        self.dropped = [json.loads(line.decode(errors="replace"))["line"] for line in log.read_bytes().splitlines()]
        status = json.loads(run([PROGRAM, "status", "--json", "--state", state], home))
        self.reasons = sum((Counter(it["reasons"]) for it in status["partitions"]), Counter())


def for_each(check, items):
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(check, items))


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    home, files = tmp_path_factory.mktemp("recordings"), [*DATA.glob("captures/**/*.xz"), *DATA.glob("forms/*.xz")]
    assert len(files) >= 41
    return for_each(lambda file: Recording(file, home), sorted(files))


@pytest.fixture(scope="module", params=installed.INSTALLERS)
def package(request, tmp_path_factory):
    return installed.INSTALLERS[request.param](tmp_path_factory.mktemp(request.param))


def test_a_dump_comes_out_as_it_does_from_the_program(package, recordings, tmp_path):
    def check(it):
        is_same = package.drive("dump", it.dump, tmp_path / it.name, it.schemas, *it.named) == it.passed
        assert is_same, it.name

    for_each(check, recordings)


def test_records_get_the_programs_verdicts_across_a_restart(package, recordings, tmp_path):
    def check(it):
        reasons = package.drive("records", it.records, tmp_path / it.name, it.schemas).decode().split()
        assert Counter(reasons) == it.reasons, it.name
        assert [line for line, reason in enumerate(reasons, 1) if reason == "repeat"] == it.dropped, it.name

    assert len(for_each(check, [it for it in recordings if it.is_kcat])) >= 36


def test_the_example_keeps_bytes_and_remembers_between_runs(package, tmp_path):
    lines = lzma.decompress((DATA / "captures/pg-interleaved.jsonl.xz").read_bytes()).splitlines(keepends=True)
    lines = [line.replace(b"fragile", b"fr\xe4gile") for line in lines] + [b"\xff\xfe junk\r\n"]
    halves = [
        run([*package.example, tmp_path / "state"], tmp_path, b"".join(it)) for it in (lines[:2000], lines[2000:])
    ]
    expected = run([PROGRAM, "dedup"], tmp_path, b"".join(lines))
    assert b"fr\xe4gile" in expected and len(expected.splitlines()) < len(lines)
    assert b"".join(halves).splitlines(keepends=True) == expected.splitlines(keepends=True)


@pytest.mark.parametrize("package", ["python", "node"], indirect=True)
def test_the_first_releases_python_example_runs_this_component_and_its_state_carries_over(package, tmp_path):
    # The example looks for the component two directories up.
    old = shutil.copytree(DATA / "state/python-0.1.0", tmp_path / "examples/python")
    (tmp_path / "dist").symlink_to(ROOT / "dist")
    lines = lzma.decompress((DATA / "captures/pg-interleaved.jsonl.xz").read_bytes()).splitlines(keepends=True)
    before = run([sys.executable, old / "dedup.py", "state"], tmp_path, b"".join(lines[:2000]))
    after = run([*package.example, "state"], tmp_path, b"".join(lines[2000:]))
    assert (before + after).splitlines() == run([PROGRAM, "dedup"], tmp_path, b"".join(lines)).splitlines()


@pytest.mark.parametrize("package", ["python"], indirect=True)
@pytest.mark.parametrize("name", ["mysql-gtid", "pg-interleaved", "pg-calm", "pg-bulk"])
def test_totals_skip_stale_recomputes_and_end_equal_to_a_full_one(package, name):
    lines = lzma.decompress((DATA / f"captures/{name}.jsonl.xz").read_bytes()).splitlines(keepends=True)
    orders = b"".join(line for line in lines if json.loads(line)["topic"].endswith(".orders"))
    totals = shutil.copy(installed.EXAMPLES / "python/totals.py", package.home)
    report = run([package.example[0], totals], package.home, orders).decode()
    assert "lags most" in report and "skipped 0 " not in report
    assert report.endswith("the totals equal a full recompute\n")
