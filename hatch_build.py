"""Stamps a wheel or an sdist with the commit that it is built from."""

import json
import runpy
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Stamp(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        root = Path(self.root)
        release = runpy.run_path(str(root / "hitchhike/model/release.py"))
        # An editable install asks git each time, and an sdist has its stamp already.
        if version != "editable" and not release["stamped"](root / "hitchhike"):
            stamp = Path(self._scratch.name, "release.json")
            stamp.write_text(json.dumps(release["of_tree"](root, self.metadata.version)))
            build_data["force_include"][str(stamp)] = f"hitchhike/{release['STAMP']}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()
