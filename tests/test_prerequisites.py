"""The choice of a Python, and what a user without the means to build hnswlib is told."""

import os
import runpy
import shutil
import subprocess
import sys
import tomllib
from unittest import mock

import pytest
from packaging.specifiers import SpecifierSet
from scratch import REPOSITORY

SCRIPTS = REPOSITORY / "scripts"
CHECKS = runpy.run_path(str(SCRIPTS / "prerequisites.py"))


def fault(minor, macos="", machine="x86_64"):
    with (
        mock.patch("sys.version_info", (3, minor, 0)),
        mock.patch("platform.mac_ver", lambda: (macos,)),
        mock.patch("platform.machine", lambda: machine),
    ):
        return CHECKS["wrong_python"]()


def test_the_scripts_and_the_package_allow_the_same_pythons():
    allowed = SpecifierSet(tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]["requires-python"])
    minors = range(8, 20)
    assert [minor for minor in minors if not fault(minor)] == [minor for minor in minors if f"3.{minor}.1" in allowed]
    assert "needs Python 3.11 to 3.14, and this is 3.15" in fault(15)


@pytest.mark.parametrize(("macos", "machine"), [("15.1", "x86_64"), ("13.6", "arm64")])
def test_an_older_mac_needs_an_older_python(macos, machine):
    assert "--python python3.13" in fault(14, macos, machine)
    assert fault(13, macos, machine) is fault(14, "14.0", "arm64") is None


def test_a_python_that_is_too_new_is_passed_over_or_explained(tmp_path):
    def find(**variables):
        env = {"PATH": str(tmp_path), **variables}
        return subprocess.run([SCRIPTS / "find-python"], env=env, capture_output=True, text=True)

    (tmp_path / "dirname").symlink_to(shutil.which("dirname"))
    (tmp_path / "python3").write_text(
        f"#!{sys.executable}\nimport runpy, subprocess, sys\n"
        "sys.version_info, sys.argv = (3, 15, 0), sys.argv[1:]\nrunpy.run_path(sys.argv[0], run_name='__main__')"
    )
    (tmp_path / "python3").chmod(0o755)
    assert ((done := find()).returncode, done.stdout) == (1, "")
    assert "this is 3.15" in done.stderr
    (tmp_path / "python3.12").symlink_to(os.path.realpath(sys.executable))
    assert os.path.samefile(find().stdout.strip(), sys.executable)
    assert "this is 3.15" in find(PYTHON="python3").stderr


@pytest.mark.parametrize("compiler", ["no-such-compiler", "false"])
def test_a_compiler_that_is_missing_or_only_a_stub_is_named_with_its_remedy(compiler):
    with mock.patch.dict(os.environ, CXX=compiler):
        assert "xcode-select --install" in CHECKS["missing_compiler"]()
