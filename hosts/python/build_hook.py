"""Puts the component into the wheel. Unless FLOODMARK_CARRIED names a directory that has it, it is built with Rust."""

import os
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class ComponentHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if not (carried := os.environ.get("FLOODMARK_CARRIED")):
            subprocess.run(["make", "component-alone"], cwd=self.root, check=True)
            carried = "target/alone/carried"
        build_data["force_include"][str(Path(self.root, carried))] = "floodmark"
