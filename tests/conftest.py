import compileall
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from scratch import REPOSITORY, Home

from bridged.embedding import model_files
from bridged.host.config import Model

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("HF_HOME", str(REPOSITORY / ".cache" / "huggingface"))

# A shell starts a background job with SIGINT ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "quick", max_examples=100, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("soak", settings.get_profile("quick"), max_examples=5000)
settings.load_profile("soak" if os.environ.get("SOAK") else "quick")

# These drive an agent's client, a browser or PostgreSQL, or a stand-in for a service manager or for macOS.
WITH_OTHER_PROGRAMS = {
    *("claude_code", "claude_code_permissions", "claude_code_rules", "plugin", "agents", "managed_settings"),
    *("ui", "ui_live", "ui_views", "ui_rules", "ui_truth", "brain"),
    *("service", "doctor_live", "fsevents", "macos"),
}
# These restart the daemon many times: after crashes and damage, and with other builds, models and groups.
# `make test` has those of their cases that are marked as quick.
WITH_MANY_RESTARTS = {"following", "damage", "upgrades", "model", "walls"}
# These are about how the daemon starts or what it takes, so it is not forked (see forks.py).
WITH_WHOLE_STARTS = WITH_OTHER_PROGRAMS | {
    "daemon",
    "surroundings",
    "limits",
    "upgrades",
    "model",
    "soak",
    "soak_scenarios",
}


def fetch_model():
    try:
        model_files.find(Model())
    except model_files.ModelError:
        subprocess.run(model_files.download_command(Model()), check=True, capture_output=True)


def pytest_sessionstart(session):
    """The model is fetched once, before any worker starts. Every daemon under test then runs offline."""
    compileall.compile_dir(REPOSITORY / "bridged", quiet=1)  # or with PYTHONDONTWRITEBYTECODE, every process would
    fetch_model()


def pytest_collection_modifyitems(items):
    for item in items:
        is_slow_file = item.path.stem.removeprefix("test_") in WITH_OTHER_PROGRAMS | WITH_MANY_RESTARTS
        if is_slow_file and not item.get_closest_marker("quick"):
            item.add_marker(pytest.mark.integration)


def scratch_home(*, forks=False):
    folder = Path(tempfile.mkdtemp(prefix="bridged-")).resolve()  # short enough for a socket
    made = Home(folder, forks=forks)
    try:
        yield made
    finally:
        made.kill()
        shutil.rmtree(folder, ignore_errors=True)


def _home_for(request):
    yield from scratch_home(forks=request.node.path.stem.removeprefix("test_") not in WITH_WHOLE_STARTS)


home = pytest.fixture(_home_for, name="home")
other_home = pytest.fixture(_home_for, name="other_home")
module_home = pytest.fixture(_home_for, name="module_home", scope="module")


@pytest.fixture(scope="session")
def samples():
    """A running daemon on the sample notes, for tests that change nothing."""
    for made in scratch_home():
        made.copy_samples()
        made.agree()
        made.settle()
        yield made


@pytest.fixture(scope="module")
def chromium():
    """For one module only: while Playwright runs, its thread can start no other event loop."""
    from browser import launched

    with launched() as browser:
        yield browser


@pytest.fixture(scope="module")
def viewer(module_home):
    from browser import viewing

    with viewing(module_home, "--no-open") as started:
        yield started


@pytest.fixture
def page(chromium, viewer):
    from browser import expect, opened

    with opened(chromium, viewer) as made:
        expect(made.locator("#count")).to_contain_text("newest first")
        yield made
