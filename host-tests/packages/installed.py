"""Installs a package of dist/ in a directory outside the checkout, where no Rust can be found."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
PROGRAM, DRIVERS, EXAMPLES = ROOT / "dist/floodmark", ROOT / "host-tests/packages", ROOT / "examples"


def without_rust() -> dict[str, str]:
    directories = [it for it in os.environ["PATH"].split(os.pathsep) if not shutil.which("cargo", path=it)]
    needed = [Path(shutil.which(name) or name).parent for name in ("sh", "node", "java")]
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return environment | {"PATH": os.pathsep.join(map(str, [*directories, *needed]))}


def run(command: Sequence[object], home: Path, given: bytes = b"") -> bytes:
    done = subprocess.run(list(map(str, command)), cwd=home, env=without_rust(), input=given, capture_output=True)
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{(done.stdout + done.stderr)[-4000:].decode(errors='replace')}")
    return done.stdout


def built(pattern: str) -> Path:
    [file] = (ROOT / "dist").glob(pattern)
    return file


@dataclass(frozen=True)
class Package:
    home: Path
    driver: Sequence[object]
    example: Sequence[object]

    def drive(self, *arguments: object) -> bytes:
        return run([*self.driver, *arguments], self.home)


def python(home: Path) -> Package:
    [orjson] = (it for it in (ROOT / "tools/scripts/requirements.txt").read_text().split() if it.startswith("orjson"))
    run([sys.executable, "-m", "venv", "--without-pip", "venv"], home)
    interpreter = home / "venv/bin/python"
    run([sys.executable, "-m", "pip", "--python", interpreter, "install", built("floodmark-*.whl"), orjson], home)
    driver, example = (shutil.copy(it, home) for it in (DRIVERS / "driver.py", EXAMPLES / "python/dedup.py"))
    return Package(home, [interpreter, driver], [interpreter, example])


def node(home: Path) -> Package:
    (home / "package.json").write_text('{"private": true, "type": "module"}')
    run(["npm", "install", "--no-audit", "--no-fund", built("floodmark-*.tgz")], home)
    driver, example = (shutil.copy(it, home) for it in (DRIVERS / "driver.mjs", EXAMPLES / "node/dedup.js"))
    return Package(home, ["node", "--max-old-space-size=8192", driver], ["node", example])


def jvm(home: Path) -> Package:
    jar = shutil.copy(built("floodmark-*[0-9].jar"), home)
    jackson = (Path(os.environ["FLOODMARK_CACHE"]) / "jars/kafka").glob("jackson-[acd]*.jar")
    path = os.pathsep.join(map(str, [jar, *jackson, home]))
    run(["javac", "-cp", path, "-d", home, DRIVERS / "Driver.java"], home)
    example = shutil.copy(EXAMPLES / "java/Dedup.java", home)
    return Package(home, ["java", "-cp", path, "Driver"], ["java", "-cp", jar, example])


INSTALLERS: dict[str, Callable[[Path], Package]] = {"python": python, "node": node, "jvm": jvm}
