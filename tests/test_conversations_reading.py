"""The index of conversations follows the transcripts, whatever is in them and however they change."""

import json
import os
import random
import time

import pytest
from conversation import said_by_user
from scratch import wait_until
from transcripts import Transcript, read_all, sessions


@pytest.fixture
def home(home):
    home.without_model()
    return home


@pytest.fixture(scope="module")
def shared(module_home):
    module_home.without_model()
    module_home.start()
    return module_home


def warnings(home):
    status = home.status()
    return " ".join(each["what"] for each in (*status["problems"], *status["warnings"]))


def everything(home, session):
    """Each turn of a conversation, by line, and what is said of the whole."""
    turns, id = {}, session
    while id:
        shown = home.call("show", id=id)
        turns |= {(turn["line"], turn["kind"]): turn for turn in shown["turns"]}
        id = shown["later"]
    return turns, [shown[name] for name in ("title", "project", "cwd", "branch", "modified")]


def busy(home, rng, turns, **options):
    made = Transcript(home, **options).append({"type": "file-history-snapshot"})

    def words(most):
        return " ".join(rng.choices(["café", "東京", "ferry", "tide", "😀", "rope\n"], k=rng.randint(1, most)))

    moves = [
        lambda: made.prompt(words(30)),
        lambda: made.answer(words(500)),
        lambda: made.ran(f"make {words(3)} | tail", rng.choice(["ok", "Error: hidden"])),
        lambda: made.failed(words(5), f"Error: {words(20)}"),
        lambda: made.rejected("make clean", words(5)),
        lambda: made.edit(f"{rng.random()}.py"),
        lambda: made.tool("Edit", "No such file", is_error=True, file_path="/missing.py"),
        lambda: made.aside(text := words(9)).answer(words(500)).prompt(text),
        lambda: made.subagent(words(9), "inline").answer(words(50)),
        lambda: made.append(rng.choice([b"\n", b"{broken\n", b'{"type": "novel"}\r\n'])),
        lambda: made.append(json.dumps(said_by_user(words(20)), ensure_ascii=False).encode() + b"\n"),
        made.compaction,
    ]
    for _ in range(turns):
        rng.choice(moves)()
    return made


@pytest.mark.parametrize("seed", range(40 if os.environ.get("SOAK") else 3))
def test_a_transcript_read_in_any_increments_equals_one_read_at_once(shared, seed):
    home, rng = shared, random.Random(seed)
    skipped = [read_all(home)["conversations"]["skipped_rows"]]
    whole, grown = busy(home, rng, 150), Transcript(home)
    skipped.append(read_all(home)["conversations"]["skipped_rows"])
    data = whole.path.read_bytes()
    ends = [at for at, byte in enumerate(data) if byte == ord("\n")]
    cuts = {*rng.sample(range(len(data)), 10), *(end + rng.randint(0, 1) for end in [ends[0], *rng.sample(ends, 20)])}
    for start, end in zip(cuts := [0, *sorted(cuts)], [*cuts[1:], None], strict=True):
        grown.append(data[start:end])
        counts = read_all(home)["conversations"]
    assert everything(home, grown.session) == everything(home, whole.session)
    assert counts["skipped_rows"] - skipped[1] == skipped[1] - skipped[0] > 0


def test_unknown_and_broken_rows_are_skipped_and_counted(home):
    broken = [b"not json\n", b"[]\n", b"null\n", b"\0\0\0\n", b"\xff\xfe\n", b"[" * 100_000 + b"\n"]
    broken += [{"type": "hologram"}, {"type": 7}, {"type": "user"}, {"type": "user", "message": {"content": 7}}]
    made = Transcript(home).prompt("Before the walnut").append(*broken, b"\n", {"type": "cost-state"})
    made.prompt("After the hazelnut").append(b'{"type": "user", "message": {"content": "half a pecan')
    assert read_all(home)["conversations"]["skipped_rows"] == len(broken)
    assert [sessions(home, word) for word in ("walnut", "hazelnut", "pecan")] == [[made.session], [made.session], []]
    assert f"{len(broken)} unknown or broken rows skipped" in home.run("status", code=None).stdout
    assert "format" not in warnings(home)
    made.append(b'"}}\n')
    assert read_all(home)["conversations"]["skipped_rows"] == len(broken)
    assert sessions(home, "pecan") == [made.session]


@pytest.mark.parametrize(
    "fields",
    [
        *({"timestamp": each} for each in (None, 1767225600000, "soon", "0001-01-01T00:00:00", "9999-12-31T23:59:59Z")),
        *({"cwd": each} for each in (None, "", "relative", "C:\\code\\shop", "/a\0b", "/" + "deep/" * 5000)),
        {"gitBranch": None, "uuid": None, "sessionId": None, "parentUuid": "missing"},
        {"attachment": None},
    ],
    ids=lambda fields: str(fields)[:40],
)
def test_an_odd_field_does_not_lose_its_row(shared, fields):
    made = Transcript(shared, "odd")
    made.row(said_by_user(word := f"w{made.session[:8]}", **fields))
    read_all(shared)
    assert sessions(shared, word) == [made.session]
    assert word in shared.run("show", made.session).stdout
    assert (word in str(shared.call("recap", "odd", limit=20))) == ("cwd" not in fields)  # a slug places nothing


def test_half_a_character_is_replaced_and_an_escape_that_was_typed_is_kept(shared):
    made = Transcript(shared).prompt("cut \ud83d").prompt(r"why \ud83d?").prompt("both \udc00 \\udc00 😀")
    read_all(shared)
    texts = [turn["text"] for turn in shared.call("show", id=made.session)["turns"]]
    assert texts == ["cut \ufffd", r"why \ud83d?", "both \ufffd \\udc00 😀"]


@pytest.mark.parametrize(
    "row",
    [
        {"type": "turn", "text": "Hello"},
        {"kind": "user", "text": "Hello"},
        {"type": "user", "body": "Hello"},
        {"type": "user", "message": {"content": [{"type": "input_text", "text": "Hello"}]}},
        {"type": "user", "message": {"content": [{"type": "text", "value": "Hello"}]}},
    ],
    ids=str,
)
def test_status_says_when_a_format_yields_nothing(shared, row):
    quiet = Transcript(shared).append({"type": "summary", "summary": "Nothing yet"})
    made = Transcript(shared).append({"type": "cost-state"}, row, row)
    read_all(shared)
    assert "format" in (said := warnings(shared))
    assert (made.session in said, quiet.session in said) == (True, False)
    made.path.unlink()
    read_all(shared)
    assert "format" not in warnings(shared)


def test_a_growing_file_is_read_once_it_is_quiet_and_only_from_where_it_stopped(home):
    counting = (
        "import os, bridged.agents.claude_code.transcript as rows; row_in = rows.row_in\n"
        "def counted(line):\n"
        "    with open(os.path.expanduser('~/parsed'), 'ab') as file: file.write(line)\n"
        "    return row_in(line)\n"
        "rows.row_in = counted"
    )
    home.configure("[conversations]\nquiet_seconds = 600\n")
    home.agree()
    made = Transcript(home, ago=1000).prompt("Here we go").prompt("First the anchor")
    home.start_patched(counting)
    home.start()
    wait_until(lambda: sessions(home, "anchor"))
    (parsed := home.folder / "parsed").unlink()
    made.prompt("Then the rudder")
    wait_until(lambda: sessions(home, "rudder", inside="shop", for_agent=True))
    assert (b"rudder" in parsed.read_bytes(), b"anchor" in parsed.read_bytes()) == (True, False)
    home.stop()
    made.time = time.time() - 5
    made.prompt("Last the keel")
    home.start_patched(counting)
    home.start()
    wait_until(lambda: (counts := home.status()["conversations"])["state"] != "reading" and counts["unread"] == 1)
    as_agent = {"inside": "shop", "for_agent": True}  # the user's search would read it at once
    assert (sessions(home, "anchor", **as_agent), sessions(home, "keel", **as_agent)) == ([made.session], [])
    home.configure("[conversations]\nquiet_seconds = 1\n")
    wait_until(lambda: sessions(home, "keel", **as_agent))


@pytest.mark.parametrize("new", ["fig", "papaya", "pomegranate"], ids=["shorter", "same size", "longer"])
@pytest.mark.parametrize("how", ["in place", "replaced", "in place, then grown", "replaced, then grown"])
def test_a_rewritten_file_is_read_again(shared, new, how):
    made = Transcript(shared)
    for number in range(30):
        made.prompt(f"Buy a {'banana' if number == 15 else 'loaf'}").answer("It is on the list. " * 50)
    read_all(shared)
    assert made.session in sessions(shared, "banana")
    target = made.path.with_suffix(".new") if "replaced" in how else made.path
    target.write_bytes(made.path.read_bytes().replace(b"banana", new.encode()))
    target.replace(made.path)
    if "grown" in how:
        made.prompt("And some milk")
    read_all(shared)
    assert (made.session in sessions(shared, "banana"), made.session in sessions(shared, new)) == (False, True)


def test_a_file_that_cannot_be_read_holds_up_no_other(shared):
    made = Transcript(shared).prompt("Sound the foghorn")
    os.mkfifo(made.path.with_name("pipe.jsonl"))
    made.path.with_name("folder.jsonl").mkdir()
    made.path.with_name("dangling.jsonl").symlink_to("nowhere")
    made.path.with_name("empty.jsonl").touch()
    made.path.with_name(os.fsdecode(b"caf\xe9.jsonl")).write_text(json.dumps(said_by_user("Ring the bell")))
    read_all(shared)
    assert sessions(shared, "foghorn") == [made.session]
    assert "its name is not valid UTF-8" in warnings(shared)


def test_lines_of_many_megabytes_lose_nothing_around_them_and_little_memory(home):
    home.forks = False  # or its libraries would not count towards its memory
    made = Transcript(home).prompt("Before the lighthouse").ran("cat dump.sql", "INSERT 0 1\n" * 1_500_000)
    made.prompt([{"type": "image", "source": {"data": "A" * (60 << 20)}}, {"type": "text", "text": "See the puffin"}])
    made.prompt("Opening gannet " + "and so on " * 150_000 + "middle petrel " + "and so on " * 150_000 + "last tern")
    made.prompt('<pasted_content id="1">' + "INFO all is well\n" * 5000 + "WARN shearwater</pasted_content>")
    made.failed("make big", "Error: no cormorant\n" + 'compiling "東 😀" \\\n' * 1_000_000).prompt(
        "After the breakwater"
    )
    read_all(home)
    words = ("lighthouse", "dump.sql", "puffin", "gannet", "petrel", "tern", "shearwater", "cormorant", "breakwater")
    assert [word for word in words if sessions(home, word) != [made.session]] == []
    assert "shearwater" in home.hits("shearwater", kind="conversation")[0]["snippet"]
    assert len(home.call("show", id=made.session)["content"]) < 50_000
    with open(f"/proc/{home.pid}/status") as status:
        assert (
            int(next(line for line in status if line.startswith("VmHWM")).split()[1]) < 300_000
        )  # the model is 150 MB


def test_the_newest_come_first_and_a_kill_while_reading_loses_nothing(home, other_home):
    """Each start commits a page at a time, and is killed at its third."""
    dying = (
        "import os, bridged.index.reconcile as reconcile; from bridged.conversations.transcripts import Transcripts\n"
        "import time; reconcile._BATCH_SECONDS = 0.01; read, done = Transcripts.read, []\n"
        "def dying(self, id):\n"
        "    page = read(self, id); done.append(page); time.sleep(0.011)\n"
        "    with open(os.path.expanduser('~/order'), 'a') as file: print(page.path, file=file)\n"
        "    while len(done) == 3: open(os.path.expanduser('~/stuck'), 'w').close(); time.sleep(60)\n"
        "    return page\n"
        "Transcripts.read = dying"
    )
    made = [busy(home, random.Random(ago), 150, ago=ago) for ago in (5000, 1000, 9000)]
    home.agree()
    for _ in range(3):
        home.start_patched(dying)
        wait_until((stuck := home.folder / "stuck").exists)
        home.kill()
        stuck.unlink()
    assert (home.folder / "order").read_text().splitlines()[0] == str(made[1].path)
    other_home.env = home.env | {"BRIDGED_HOME": str(other_home.state)}

    def counts(of):
        """An import is followed by another pass, during which the state is "reading"."""
        read_all(of)
        return wait_until(lambda: (found := of.status()["conversations"])["state"] != "reading" and found)

    assert counts(home) == counts(other_home)
    for each in made:
        assert everything(home, each.session) == everything(other_home, each.session)
