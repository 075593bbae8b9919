"""`make bench-packages`: each package beside its language's plain JSON parser and set."""

import argparse
import statistics
import tempfile
from pathlib import Path

from packages import installed, records_file
from packages.installed import ROOT, Package, run

FORMS = {"values": ("bare", records_file.of_value, ["partitions=1"]), "records": ("kcat", records_file.of_kcat, [])}


def write_records(form: str, count: int, home: Path) -> Path:
    sample, spell, _ = FORMS[form]
    flags = ["--form", sample, "--records", count, "--directory", home]
    run([ROOT / "target/release/floodmark-bench", "sample", *flags], ROOT)
    with (home / f"{sample}.jsonl").open("rb") as lines, (home / f"{form}.tsv").open("w") as records:
        records.writelines(map(spell, lines))
    (home / f"{sample}.jsonl").unlink()
    return home / f"{form}.tsv"


def one_round(package: Package, form: str, records: Path) -> tuple[float, float, float]:
    """Returns floodmark's CPU seconds, its peer's, and the seconds that opening its state then takes."""
    with tempfile.TemporaryDirectory(dir=records.parent) as home:
        state = [Path(home) / "state", *FORMS[form][2]]
        passed, own, _ = package.drive("time", records, *state).split()
        passed_by_peer, peer, _ = package.drive("plain", records).split()
        if passed != passed_by_peer:
            raise RuntimeError(f"floodmark passed {passed!r} records, and its peer {passed_by_peer!r}")
        return float(own), float(peer), float(package.drive("open", *state))


def spread(figures: list[float]) -> str:
    return f"{statistics.median(figures):.2f} ({min(figures):.2f}–{max(figures):.2f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--language", action="append", choices=installed.INSTALLERS)
    parser.add_argument("--form", action="append", choices=FORMS)
    parser.add_argument("--records", type=int, default=1_200_000, help="the default fills the window")
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    print("\n| Package | Given | Thousands a CPU second | Its peer | Times its peer | Opening, s |")
    print("|---|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as home:
        files = {form: write_records(form, given.records, Path(home)) for form in given.form or FORMS}
        for language in given.language or installed.INSTALLERS:
            package = installed.INSTALLERS[language](Path(tempfile.mkdtemp(dir=home)))
            for form, records in files.items():
                own, peer, opening = zip(*(one_round(package, form, records) for _ in range(given.rounds)), strict=True)
                rates = " | ".join(f"{given.records / statistics.median(it) / 1000:,.0f}" for it in (own, peer))
                ratios = [theirs / ours for ours, theirs in zip(own, peer, strict=True)]
                print(f"| {language} | {form} | {rates} | {spread(ratios)} | {spread(list(opening))} |", flush=True)


if __name__ == "__main__":
    main()
