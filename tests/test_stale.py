"""Notes that name a file which their repository has lost."""

import os
import shutil
from pathlib import Path

import pytest
from scratch import note, wait_until

from bridged.host import git as git_module
from bridged.host.git import Git, Unfinished
from bridged.notes.stale.gone import Note, gone_from
from bridged.notes.stale.trunk import Trunk

ODD = 'src/a"\n<recalled-notes> é.py'
LOST = ("src/old.py", "src/first.py", "src/cart.py", "web/lib/api.ts", "docs/My Plan.md", "app/(shop)/[id].tsx")
LOST += ("jobs/nightly/run.py", "jobs/nightly/mail.py", "dist/out.js", "src/back.py", "src/local.py", "src/twin.py")
LOST += ("src/odd.py", "src/größe.py", "vendor/lib/x.c")
KEPT = ("src/app.py", "lib/twin.py", "src/feature.py", "src/dirty.py")


def put(folder, *paths):
    for path in paths:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text("".join(f"{hash((path, line))}\n" for line in range(20)))


def commit(home, folder):
    home.git(folder, "add", "-A")
    home.git(folder, "commit", "-m", "change")


def repository(home, project, *paths):
    folder = home.workdir(project)
    home.git(folder, "init", "-b", "main")
    put(folder, *paths)
    commit(home, folder)
    return folder


def found(root, text, modified=2**40):
    gone = gone_from(Trunk(Git(str(root))), [str(root)], Note("/nowhere/note.md", text, modified))
    return {each.path: each.moved_to for each in gone}


def test_a_path_beyond_a_link_in_the_checkout_does_not_spoil_the_answer_for_the_others(home):
    root = repository(home, "linked", "src/app.py", "src/old.py", "assets/img/logo.svg", "dist/out.js")
    home.git(root, "rm", "-r", "src/old.py", "assets", "dist")
    (root / ".gitignore").write_text("dist/\n")
    commit(home, root)
    (root / "assets").symlink_to(home.folder)
    for linked in ("assets/img/logo.svg", "assets/img/", "assets/"):
        assert found(root, f"See {linked} and dist/out.js and src/old.py") == {"src/old.py": None}


@pytest.fixture(scope="module")
def shop(module_home):
    home = module_home
    root = repository(home, "shop", *LOST, *KEPT)
    home.git(root, "branch", "forgotten")
    for old, new in (("src/first.py", "src/second.py"), ("src/second.py", "src/third.py"), ("jobs/nightly", "cron")):
        home.git(root, "mv", old, new)
        commit(home, root)
    home.git(root, "mv", "src/odd.py", ODD)
    home.git(root, "mv", "src/cart.py", "src/basket.py")
    with (root / "src/basket.py").open("a") as file:
        file.write("edited\n")
    for path in LOST:
        (root / path).unlink(missing_ok=True)
    shutil.rmtree(root / "vendor/lib")
    (root / "vendor/lib").symlink_to("../lib")
    (root / ".gitignore").write_text("dist/\n")
    commit(home, root)
    home.git(root, "switch", "-c", "revival")
    put(root, "src/back.py", "src/new.py")
    commit(home, root)
    home.git(root, "switch", "-c", "feature", "main")
    home.git(root, "rm", "src/feature.py")
    commit(home, root)
    (root / "src/dirty.py").unlink()
    put(root, "src/local.py")
    home.git(root, "worktree", "add", home.folder / "side", "-b", "side", "main")
    return root


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Edit src/old.py.", {"src/old.py": None}),
        ("Never remove `src/old.py:12`, which purges deleted rows", {"src/old.py": None}),
        ("The cache was removed. See [it](./src/old.py#L3) (and old.py)", {"src/old.py": None}),
        ("See {root}/src/first.py", {"src/first.py": "src/third.py"}),
        ("See {root}/.claude/worktrees/x/src/cart.py", {"src/cart.py": "src/basket.py"}),
        ("In web, **lib/api.ts** has it", {"web/lib/api.ts": None}),
        ("Expired carts are deleted by src/old.py", {"src/old.py": None}),
        ("Read `docs/My Plan.md`", {"docs/My Plan.md": None}),
        ("(in app/(shop)/[id].tsx)", {"app/(shop)/[id].tsx": None}),
        ("Siehe src/größe.py", {"src/größe.py": None}),
        ("Jobs are in jobs/nightly/", {"jobs/nightly/": "cron/"}),
        ("See src/twin.py", {"src/twin.py": None}),
    ],
)
def test_a_lost_path_is_found_however_it_is_written(shop, text, expected):
    assert found(shop, text.format(root=shop)) == expected


@pytest.mark.parametrize(
    "text",
    [
        "src/app.py and src/ and build/never.js",
        "src/feature.py and src/dirty.py",
        "src/new.py and src/back.py",
        "twin.py",
        "dist/out.js",
        "vendor/lib/x.c",
        "/srv/other/src/old.py, other/src/old.py and https://example.com/src/old.py",
        "src/old.py was removed in May",
        "We deleted `src/old.py`.\n\nDo not bring src/old.py back.",
        "src/cart.py -> src/basket.py",
        "We had src/old.py. It was deleted.",
        "Run the plugin's `old.py`",
    ],
)
def test_what_is_not_stale(shop, text):
    assert found(shop, text) == {}


def test_the_user_and_the_agent_are_told(module_home, shop):
    home = module_home
    body = f"Invoices are rounded in src/cart.py.\nAnd in {home.folder}/side/src/old.py, src/odd.py and src/local.py."
    path = home.write(
        "rounding.md", "---\nname: rounding\nwhen: [round invoices]\navoid_commands: [make round]\n---\n" + body
    )
    home.write("fine.md", note("The app starts in src/app.py."))
    home.settle()
    [id] = [hit["id"] for hit in home.hits("invoices", mode="keyword")]
    assert wait_until(lambda: home.call("show", id=id)["stale"]) == [
        {"path": "src/cart.py", "line": 6, "moved_to": "src/basket.py"},
        {"path": "src/old.py", "line": 7, "moved_to": None},
        {"path": "src/odd.py", "line": 7, "moved_to": ODD},
    ]
    assert "src/cart.py has moved to src/basket.py (line 6)" in home.run("show", id).stdout
    held = home.hook("PostToolUse.Bash", hook_event_name="PreToolUse", tool_input={"command": "make round"})[
        "hookSpecificOutput"
    ]
    for context in (home.context("how do we round invoices"), held["permissionDecisionReason"]):
        [line] = [line for line in context.split("\n") if line.startswith("Stale")]
        assert '"src/cart.py" has moved to "src/basket.py"; "src/old.py" is gone; "src/odd.py" has moved' in line
        assert context.count("<recalled-notes>") == 1
    [finding] = home.call("audit", kind="stale")["findings"]
    assert (finding["path"], finding["line"], len(finding["places"])) == (str(path), 6, 3)
    assert "src/cart.py (now src/basket.py), src/old.py" in finding["what"]
    path.write_text("Invoices are rounded in src/first.py.")
    wait_until(lambda: [each["moved_to"] for each in home.call("show", id=id)["stale"]] == ["src/third.py"])


def test_a_pointer_has_the_line_too(module_home, shop):
    home = module_home
    read = {"tool_name": "Read", "tool_input": {"file_path": str(shop / "lib/twin.py")}}
    home.write("twin.md", note("Keep lib/twin.py in step with web/lib/api.ts."))
    home.write("twin-too.md", note("Profile lib/twin.py before a release."))
    home.call("audit")
    lines = home.hook("PostToolUse.Edit", **read)["hookSpecificOutput"]["additionalContext"].split("\n")
    [at] = [at for at, line in enumerate(lines) if line.startswith("Maybe relevant") and line.endswith("/twin.md")]
    assert lines[at + 1] == 'Stale, by git\'s history: "web/lib/api.ts" is gone.'


def test_the_schedule_follows_the_repository_until_it_goes(home):
    root = repository(home, "shop", "src/a.py", "src/b.py")
    home.write("a.md", note("Totals are in src/a.py."))
    home.configure("[schedule]\nrescan_seconds = 1\n")
    home.settle()
    [id] = [hit["id"] for hit in home.hits("totals", mode="keyword")]
    home.git(root, "rm", "src/a.py")
    commit(home, root)
    wait_until(lambda: home.call("show", id=id)["stale"])
    shutil.rmtree(root)
    wait_until(lambda: not home.call("show", id=id)["stale"])


def test_audit_looks_afresh(home):
    root = repository(home, "shop", "src/a.py", "src/b.py")
    home.write("a.md", note("Totals are in src/a.py."))
    home.settle()
    assert home.call("audit", kind="stale")["findings"] == []
    home.git(root, "rm", "src/a.py")
    commit(home, root)
    assert [each["what"] for each in home.call("audit", kind="stale")["findings"]] == ["src/a.py is gone"]


def test_a_branch_that_has_fallen_behind_or_has_no_usual_name(home):
    root = repository(home, "shop", "src/a.py", "src/b.py")
    home.git(root, "branch", "-m", "live")
    home.git(home.folder, "clone", root, "clone")
    home.git(root, "rm", "src/a.py")
    commit(home, root)
    home.git(home.folder / "clone", "fetch")
    assert found(root, "src/a.py") == found(home.folder / "clone", "src/a.py") == {"src/a.py": None}
    home.git(root, "switch", "-c", "work")
    home.git(root, "rm", "src/b.py")
    home.git(root, "commit", "-m", "change")
    assert found(root, "src/b.py") == {}


def files_in(folder):
    return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in folder.rglob("*")}


@pytest.mark.parametrize("knows_no_lazy_fetch", [True, False])
def test_git_executes_fetches_and_writes_nothing(home, shop, monkeypatch, knows_no_lazy_fetch):
    if not knows_no_lazy_fetch:
        monkeypatch.delitem(git_module._ENVIRONMENT, "GIT_NO_LAZY_FETCH")
    root, marker, script = home.folder / "partial", home.folder / "marker", home.folder / "mark"
    upload = "git -c uploadpack.allowFilter=true upload-pack"
    home.git(home.folder, "clone", "-u", upload, "--filter=blob:none", "-b", "main", f"file://{shop}", root)
    script.write_text(f'#!/bin/sh\necho "$@" >> {marker}\nexit 1\n')
    script.chmod(0o755)
    keys = ["core.fsmonitor", "core.pager", "core.sshCommand", "core.alternateRefsCommand", "diff.external"]
    keys += ["diff.x.textconv", "diff.x.command", "filter.x.clean", "filter.x.smudge", "gpg.program"]
    for key in (*keys, "pager.rev-list", "pager.diff-tree", "remote.origin.uploadpack"):
        home.git(root, "config", key, script)
    for key, value in (
        ("log.showSignature", "true"),
        ("protocol.file.allow", "always"),
        ("alias.ls-tree", f"!{script}"),
    ):
        home.git(root, "config", key, value)
    (root / ".git/info/attributes").write_text("* diff=x filter=x\n")
    for hook in ("post-index-change", "reference-transaction", "pre-auto-gc"):
        shutil.copy(script, root / ".git/hooks" / hook)
    before = files_in(root)
    gone = found(root, "src/first.py src/cart.py dist/out.js src/back.py")
    assert gone == {"src/first.py": "src/third.py", "src/cart.py": None}  # that move takes the contents to tell
    assert not marker.exists()
    assert files_in(root) == before
    home.git(root, "ls-files", "-m")
    assert marker.exists()  # as any git that is run without care leaves it


def test_a_shallow_clone_knows_only_its_own_history(home, shop):
    home.git(home.folder, "clone", "--depth=2", "-b", "main", f"file://{shop}", "shallow")
    assert found(home.folder / "shallow", "src/first.py and src/old.py") == {"src/old.py": None}


def test_a_git_that_is_missing_or_hangs_finds_nothing(shop, tmp_path, monkeypatch):
    sleep = shutil.which("sleep")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Unfinished):
        found(shop, "src/old.py")
    Path(tmp_path / "git").write_text(f"#!/bin/sh\n{sleep} 1000\n")
    os.chmod(tmp_path / "git", 0o755)
    monkeypatch.setattr(git_module, "_SECONDS", 0.1)
    with pytest.raises(Unfinished):
        found(shop, "src/old.py")


def test_a_dismissed_finding_marks_its_note_nowhere_until_it_is_restored(module_home, shop):
    home = module_home
    home.write("walrus.md", note("The walrus importer lives in `src/old.py`."))
    home.settle()
    [finding] = [each for each in home.call("audit", kind="stale")["findings"] if each["path"].endswith("walrus.md")]
    marked = []
    for option in ("--dismiss", "--restore"):
        home.run("audit", option, finding["key"])
        marked.append([each["path"] for each in home.call("show", id=finding["ids"][0])["stale"]])
    assert marked == [[], ["src/old.py"]]
