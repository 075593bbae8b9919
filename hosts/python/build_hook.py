"""Puts the component into the wheel: the file that FLOODMARK_COMPONENT names, or else one built with Rust."""

import os
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class ComponentHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if not (component := os.environ.get("FLOODMARK_COMPONENT")):
            subprocess.run(["make", "component-alone"], cwd=self.root, check=True)
            component = "target/alone/floodmark.wasm"
        build_data["force_include"][str(Path(self.root, component))] = "floodmark/floodmark.wasm"
