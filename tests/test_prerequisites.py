"""What a user without the right Python or the means to build hnswlib is told."""

import os
import runpy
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


@pytest.mark.parametrize("compiler", ["no-such-compiler", "false"])
def test_a_compiler_that_is_missing_or_only_a_stub_is_named_with_its_remedy(compiler):
    with mock.patch.dict(os.environ, CXX=compiler):
        assert "xcode-select --install" in CHECKS["missing_compiler"]()
