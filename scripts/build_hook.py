"""Runs when pip, pipx or uv builds bridged from a clone or a git URL, and names what the dependencies will lack."""

import os
import runpy
import sys

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Prerequisites(BuildHookInterface):
    def initialize(self, version, build_data):
        if version == "editable" or os.environ.get("BRIDGED_SKIP_BUILD_CHECK"):  # scripts/setup has looked already
            return
        checks = runpy.run_path(os.path.join(self.root, "scripts", "prerequisites.py"))
        # pipx shows only those lines of a build's output that look like errors.
        if fault := checks["wrong_python"]():
            sys.exit(f"error: {fault}")
        if fault := checks["missing_compiler"]():
            sys.exit(f"error: {fault}. If you have hnswlib already, set BRIDGED_SKIP_BUILD_CHECK=1")
