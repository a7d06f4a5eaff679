"""No one where they don't belong."""

import os
import shutil
import stat
import subprocess
import sys

import pytest
from scratch import BIN, note, wait_until

from bridged import Unavailable

NOBODY = 65534
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
STRANGER = f"""
import os, socket, sys
os.setuid({NOBODY})
connection = socket.socket(socket.AF_UNIX)
connection.connect(sys.argv[1])
sys.stdout.buffer.write(connection.recv(999))
"""


@as_root
def test_another_user_is_refused_even_if_the_permissions_are_opened(home):
    home.without_model()
    home.start()
    for path in (home.folder, home.state, home.paths.socket):
        os.chmod(path, 0o777)
    reply = subprocess.run([sys.executable, "-c", STRANGER, home.paths.socket], capture_output=True, check=True).stdout
    assert b"serves another user" in reply


@as_root
def test_clients_send_nothing_to_another_users_socket(home):
    home.write("a.md", note("The zeppelin leaves mooring nine at noon."))
    home.settle()
    assert home.recalled("when does the zeppelin leave?")
    os.chown(home.paths.socket, NOBODY, NOBODY)
    assert home.recalled("when does the zeppelin leave?") == []
    with pytest.raises(Unavailable, match="another user"):
        home.status()


def test_all_that_is_written_is_owner_only_under_any_umask(home):
    home.without_model()
    home.configure("[schedule]\nhousekeeping_seconds = 0.2\n")
    os.chmod(home.paths.config, 0o600)
    home.run("remember", "pattern", "amber", umask=0)
    for flags in (["out/all.jsonl"], ["--markdown", "out/notes"]):
        (home.folder / "out").mkdir(exist_ok=True)
        home.run("export", *flags, umask=0)
    wait_until(lambda: list(home.state.glob("backups/*.db")))
    home.stop()
    written = [home.state, *home.state.rglob("*"), *(home.folder / "out").rglob("*")]
    assert [path for path in written if stat.S_IMODE(path.stat().st_mode) & 0o077] == []


def test_the_daemon_needs_no_network_and_opens_no_internet_socket(home):
    isolate = ["unshare", "--net", *(["--map-current-user"] if os.geteuid() else [])]
    if not shutil.which("unshare") or subprocess.run([*isolate, "true"], capture_output=True).returncode:
        pytest.skip("an empty network namespace can't be made here")
    home.copy_samples()
    del home.env["HF_HUB_OFFLINE"]
    subprocess.run([*isolate, BIN / "bridgectl", "start"], env=home.env, check=True, capture_output=True)
    assert home.settle()["problems"] == []
    home.call("remember", kind="pattern", content="amber")
    assert home.found("expired https", mode="semantic")[0] == "certificates-renew-by-dns.md"
    with open(f"/proc/{home.pid}/net/snmp") as counters:
        rows = [line.split() for line in counters if line.startswith("Ip:")]
    sent = {name: count for name, count in zip(*rows, strict=True) if name.startswith("Out")}
    assert set(sent.values()) == {"0"}  # an attempt would count under OutNoRoutes
