"""Far past each limit, with the daemon's memory and processor time capped, so that it dies if it tries to cope."""

import contextlib
import re
import resource
from pathlib import Path

import pytest
from scratch import note, wait_until

from bridged import BridgedError

pytestmark = pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="caps another process with prlimit")


@pytest.fixture(scope="module")
def capped(module_home):
    home = module_home
    home.write("a.md", note("The zeppelin leaves at noon."))
    home.settle()
    pid = home.pid
    resource.prlimit(pid, resource.RLIMIT_DATA, (3 << 30, 3 << 30))  # 200 threads' untouched stacks count as 1.6 GB
    resource.prlimit(pid, resource.RLIMIT_CPU, (30, 30))
    yield home
    assert (home.pid, home.found("zeppelin")[0]) == (pid, "a.md")
    assert "MemoryError" not in home.logged()


def test_a_huge_file_and_a_deep_folder_are_refused_by_name(capped):
    with open(capped.write("huge.md", "", project="huge"), "wb") as file:
        file.truncate(8 << 30)
    capped.write("d/" * 200 + "deep.md", "walrus", project="deep")
    result = capped.settle()
    assert ["over the limit of 2 MiB" in file["reason"] for file in result["files"]["skipped"]] == [True]
    assert "more than 32 folders deep" in result["problems"][0]["what"]


def test_frontmatter_that_is_too_deep_or_too_long_costs_only_itself(capped):
    aliases = "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 60))
    blocks = {"deep": "a: " + "[" * 30_000, "aliases": f"a0: &a0 x\n{aliases}", "long": "a: " + "b" * 40_000}
    for name, block in blocks.items():
        capped.write(f"{name}.md", f"---\n{block}\n---\n\nnarwhal {name}", project="frontmatter")
    findings = capped.call("audit", project=capped.slug("frontmatter"))["findings"]
    assert sorted(capped.words("narwhal")) == ["aliases.md", "deep.md", "long.md"]
    assert sum(finding["kind"] == "frontmatter" for finding in findings) == 2


@pytest.mark.parametrize("piece", ["a\n\n", "\u0301\u0316"], ids=["paragraphs", "marks"])
def test_a_note_at_the_limit_is_read_in_bounded_memory_and_time(home, piece):
    home.without_model()
    home.settle()
    resource.prlimit(home.pid, resource.RLIMIT_CPU, (20, 20))
    home.write("large.md", piece * (2_090_000 // len(piece.encode())) + " walrus")
    home.settle()
    assert home.words("walrus") == ["large.md"]
    peak_kb = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{home.pid}/status").read_text())[1]
    assert int(peak_kb) < 250_000  # the model would add 100 MB


def test_a_save_that_was_read_late_is_embedded_ahead_of_a_long_note(home):
    """Reading a large note takes so long that the next save no longer looks fresh. Here none ever does."""
    home.write("first.md", "A first note.")
    home.start_patched("import bridged.notes.note_files as notes; notes._RACY_SECONDS = 0")
    home.settle()
    home.write("long.md", "".join(f"Day {day}: {'the ledger was balanced again. ' * 20}\n\n" for day in range(2000)))
    wait_until(lambda: home.words("ledger"))
    home.write("small.md", note("The narwhal swims under the ice.", modified="2020-01-01"))
    wait_until(lambda: "small.md" in home.found("arctic whale", mode="semantic"))
    assert home.status()["vectors"]["pending"] > 1000


def test_a_save_does_not_wait_for_a_large_note_to_be_read(home):
    """The large note's reading is held up, at its pauses, until the test lets it go."""
    started, go = home.folder / "started", home.folder / "go"
    home.without_model()
    home.write("first.md", "A first note.")
    home.start_patched(f"""
import pathlib, time, bridged.index.reconcile as reconcile
def prepare(document, pause=lambda: None, real=reconcile.prepare):
    while "ledger" in document.content.text and not pathlib.Path("{go}").exists():
        pathlib.Path("{started}").touch(), pause(), time.sleep(0.01)
    return real(document, pause)
reconcile.prepare = prepare
""")
    home.settle()
    home.write("large.md", "The ledger was balanced again.\n\n" * 10_000)
    wait_until(started.exists)
    home.write("large.md", "Now it is about a walrus.")
    home.write("small.md", "The narwhal swims under the ice.")
    wait_until(lambda: home.words("narwhal"))
    go.touch()
    wait_until(lambda: home.words("walrus"))
    home.settle()
    assert (home.words("ledger"), home.words("walrus")) == ([], ["large.md"])


def nested(depth):
    return {"a": nested(depth - 1)} if depth else {}


@pytest.mark.parametrize(
    ("args", "said"),
    [
        ({"content": "word " * 1_000_000}, "32,000"),
        ({"content": "x", "metadata": {str(key): key for key in range(300_000)}}, "10,000 items"),
        ({"content": "x", "metadata": {str(key): "x" * 500 for key in range(9000)}}, "32,000"),
        ({"content": "x", "metadata": nested(400)}, "12"),
        ({"content": "word " * 4_000_000}, "8 MiB|8,388,608"),
    ],
    ids=["text", "keys", "metadata", "nesting", "frame"],
)
def test_too_large_a_memory_is_refused_with_the_limit(capped, args, said):
    with pytest.raises(BridgedError, match=said):
        capped.call("remember", kind="pattern", **args)


def test_the_longest_query_is_answered(capped):
    assert capped.found("zeppelin " + " ".join(f"w{number}" for number in range(800_000)))[0] == "a.md"


def test_leaked_connections_lock_nobody_out(capped):
    with contextlib.ExitStack() as leaked:
        for _ in range(600):
            leaked.enter_context(capped.connect())
        assert capped.words("zeppelin") == ["a.md"]
        assert capped.gauges()["descriptors"] < 256
