"""Two machines that share memory through a folder which some other tool keeps in step."""

import shutil

from scratch import wait_until


def test_a_linked_folder_carries_notes_and_a_sync_tools_litter_does_no_harm(home, other_home):
    here, there = (machine.folder / "Sync" / "shop" for machine in (home, other_home))
    for machine, folder, project in ((home, here, "shop"), (other_home, there, "webshop")):
        folder.mkdir(parents=True)
        machine.without_model()
        machine.start()
        machine.call("link", project, old=str(folder))
    (here / "port.md").write_text("The staging database listens on port 5433.\n")
    shutil.copy(here / "port.md", there / ".syncthing.port.md.tmp")
    (there / ".syncthing.port.md.tmp").rename(there / "port.md")
    wait_until(lambda: other_home.words("staging", project="webshop") == ["port.md"])
    wait_until(lambda: home.words("staging", project="shop") == ["port.md"])

    conflicts = ["port (Ann's conflicted copy 2026-03-01).md", "port.sync-conflict-20260301-101500-ABCDEFG.md"]
    for name in (*conflicts, "~syncthing~port.md.tmp", ".port.md.Xy12ab", "port.md.partial", ".stversions/port.md"):
        (there / name).parent.mkdir(exist_ok=True)
        (there / name).write_text("The staging database listens on port 5432.\n")
    whole = "---\nname: café\n---\nThe espresso machine is descaled monthly.\n".encode()
    (there / "half.md").write_bytes(whole[: whole.index(b"\xa9")])
    files = other_home.settle()["files"]
    assert other_home.words("staging") == ["port.md"]
    assert [file["path"] for file in files["skipped"]] == [str(there / name) for name in conflicts]
    assert all("conflict copy" in file["reason"] for file in files["skipped"])

    (there / "half.md").write_bytes(whole)
    wait_until(lambda: other_home.words("espresso") == ["half.md"])
