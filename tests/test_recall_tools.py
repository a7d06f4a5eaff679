"""What comes with a tool's result: a file's notes, an error's, and the request for cues. And trying each by hand."""

import shlex

import pytest
from conversation import Conversation
from scratch import note

LOCK = "Error: Error acquiring the state lock: ConditionalCheckFailedException: The conditional request failed"
RULE = note("Never deploy on a Friday.", "fridays", type="feedback")


@pytest.fixture(scope="module")
def home(module_home):
    home = module_home
    home.copy_samples()
    billing = note("Round half to even.", "rounding", paths='["src/billing/**", "!*.snap"]', avoid_commands="bc -l *")
    home.write("rounding.md", billing)
    described = "api/rate_limit.py counts by account"
    home.write("limits.md", note("In `api/rate_limit.py`, never count by address.", "limits", described))
    home.write("jdk.md", note("`Unsupported class file major version 65` means: switch to JDK 17.", "jdk"))
    home.write("everything.md", note("Be careful.", "everything", paths='"**"'))
    for number in range(8):
        text = f"`jobs/job_{number}.py` is owned by crew {number}."
        home.write(f"job{number}.md", note(text, f"job{number}", f"Who owns jobs/job_{number}.py"), "jobs")
    home.write("cued.md", note("The schema is generated.", "cued", paths="schema.sql"), "jobs")
    home.git(home.workdir("shop"), "init")
    home.git(home.workdir("shop"), "commit", "--allow-empty", "-m", "first")
    home.git(home.workdir("shop"), "worktree", "add", "../feature")
    home.settle()
    return home


@pytest.mark.parametrize("tool", ["Read", "Edit", "MultiEdit", "Write"])
@pytest.mark.parametrize(("path", "name"), [("src/billing/tax/vat.py", "rounding"), ("api/rate_limit.py", "limits")])
def test_a_note_comes_the_first_time_that_its_file_is_read_or_edited(home, tool, path, name):
    heard = (talk := Conversation(home)).file(path, tool)
    assert (heard.quoted, heard.notice.splitlines()[0]) == ([name], f"bridged recalled: {name}")
    assert not talk.file(path)


@pytest.mark.parametrize(
    "path", ["README.md", "src/billing/vat.snap", "web/rate_limit.py", "lib/src/billing/a.py", "../x/src/billing/a.py"]
)
def test_other_files_get_nothing(home, path):
    assert not Conversation(home).file(path)


@pytest.mark.parametrize(
    "line",
    [
        "cat src/billing/vat.py",
        "sed -i 's/a/b/' src/billing/vat.py",
        "cd src && echo 1 > billing/RATES",
        "cat > src/billing/vat.py <<'END' && make\nEND",
    ],
)
def test_a_note_comes_when_its_file_is_read_or_changed_by_a_command(home, line):
    assert Conversation(home).ran(line).quoted == ["rounding"]
    assert Conversation(home).failed(line, "").quoted == ["rounding"]
    assert not Conversation(home).ran(f"echo {shlex.quote(line)}")


def test_a_commands_paths_are_from_the_folder_that_it_started_in(home):
    talk, call = Conversation(home), {"command": "cd src && cat billing/vat.py"}
    talk.tool("PreToolUse", "Bash", call, tool_use_id="one")
    heard = talk.tool("PostToolUse", "Bash", call, tool_use_id="one", cwd=str(home.workdir("shop/src")))
    assert heard.quoted == ["rounding"]


def test_a_glob_may_start_with_the_repositorys_path_or_name(home):
    home.write(
        "rooted.md", note("Mind the gap.", "rooted", paths=f'["{home.workdir("rail")}/a/**", "rail/b/**"]'), "rail"
    )
    home.settle()
    heard = [Conversation(home, "rail").file(path).quoted for path in ("a/x.py", "b/x.py", "c/x.py")]
    assert heard == [["rooted"], ["rooted"], []]
    home.write("whole.md", note("Mind the doors.", "whole", paths='["tram/**", "!docs/**", "!tram/gen/**"]'), "tram")
    home.settle()
    heard = [Conversation(home, "tram").file(path).quoted for path in ("x.py", "a/x.py", "docs/x.md", "gen/x.py")]
    assert heard == [["whole"], ["whole"], [], []]


def test_a_path_is_from_the_root_of_the_projects_own_checkout(home):
    assert Conversation(home, "shop/src").file("billing/vat.py").quoted == ["rounding"]
    assert Conversation(home, "feature").file("src/billing/vat.py").quoted == ["rounding"]
    assert not Conversation(home, "mobile").file("src/billing/vat.py")
    notebook = {"notebook_path": "src/billing/a.ipynb"}
    assert Conversation(home).tool("PostToolUse", "NotebookEdit", notebook).quoted == ["rounding"]


def test_a_muted_note_does_not_come_with_its_file(home):
    home.call("mute", id=(id := home.hits("rounding half even", mode="keyword")[0]["id"]))
    assert not Conversation(home).file("src/billing/vat.py")
    home.call("unmute", id=id)


def test_guesses_are_rationed_and_cues_are_not(home):
    talk = Conversation(home, "jobs")
    assert [bool(talk.file(f"jobs/job_{number}.py")) for number in range(6)] == [True] * 4 + [False] * 2
    assert talk.file("schema.sql").quoted == ["cued"]
    for _ in range(23):
        talk.ran("ls")
    assert [bool(talk.file(f"jobs/job_{number}.py")) for number in (6, 7)] == [True, False]


@pytest.mark.parametrize(
    "line",
    [
        "terraform plan 2>&1 | tail -20",
        "terraform plan || true",
        "terraform plan; echo done",
        "terraform plan 2>&1 | tee plan.log | grep -i error",
        "terraform plan > out/plan.log 2>&1; tail out/plan.log",
    ],
)
def test_an_error_gets_its_note_when_the_exit_status_was_hidden(home, line):
    heard = Conversation(home, "infra").ran(line, f"Refreshing state...\n\x1b[31m{LOCK}\x1b[0m\n")
    assert heard.quoted == ["terraform-state-lock"]


@pytest.mark.parametrize(
    "line",
    [
        "cat docs/runbook.md",
        "cat docs/runbook.md | head -50",
        "grep -rn Error . | head",
        "git log -3 | cat",
        "make docs | tail -1; sed -n 1,40p docs/runbook.md",
    ],
)
def test_a_file_that_mentions_an_error_is_not_one(home, line):
    assert not Conversation(home, "infra").ran(line, LOCK)


@pytest.mark.parametrize(
    "before",
    [
        "FAILURE: Build failed with an exception.\n",
        "FAILURE: Build failed with an exception.\n\n* What went wrong:\nExecution failed for task ':app'.\n> ",
        "".join(f"FAILED test_{letter}\n" for letter in "abcdefghij"),
    ],
    ids=len,
)
def test_an_error_gets_its_note_from_a_line_after_the_first_failure(home, before):
    output = f"{before}Unsupported class file major version 65\n\n* Try:\n> Run with --scan.\n"
    assert Conversation(home).ran("./gradlew build | tail", output).quoted == ["jdk"]


def test_output_on_the_same_subject_is_not_an_error(home):
    talk = Conversation(home, "infra")
    assert not talk.ran("terraform plan | tail", "Acquiring the state lock. Releasing the state lock. 0 errors.")
    assert talk.ran("terraform plan | tail", stderr=LOCK).quoted == ["terraform-state-lock"]
    assert not talk.failed("terraform plan", LOCK)  # it has been given


def test_a_rule_that_is_written_without_cues_gets_one_line_once(home):
    talk, path = Conversation(home), home.memory() / "fridays.md"
    heard = talk.file(path, "Write", content=RULE)
    [line] = heard.context.splitlines()
    assert all(f"{key}: [" in line for key in ("when", "avoid_commands", "paths"))
    assert not heard.notice
    assert not talk.file(path, "Write", content=RULE)
    assert talk.file(path.with_name("other.md"), "Write", content=note("Always tag first.", type="project"))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("cued.md", note("Never deploy on a Friday.", type="feedback", when="deploy it")),
        ("fact.md", note("The staging database is in Dublin.", type="project")),
        ("me.md", note("Always works from a phone.", type="user")),
        ("MEMORY.md", "- [Fridays](fridays.md) never deploy"),
        ("fridays.txt", RULE),
    ],
    ids=lambda value: value[:9],
)
def test_other_notes_and_files_get_no_such_line(home, name, text):
    assert not Conversation(home).file(home.memory() / name, "Write", content=text)
    assert not Conversation(home).file(f"docs/{name}", "Write", content=RULE)


def test_a_cue_that_does_nothing_is_named_as_it_is_written(home):
    text = note("Think first.", type="feedback", avoid_commands='["git *"]')
    heard = Conversation(home).file(home.memory() / "broad.md", "Write", content=text)
    assert '"git *" matches nearly every command' in heard.context


@pytest.mark.parametrize(
    ("project", "options", "name"),
    [
        ("shop", ["--prompt", "ok, do it", "--after", "I can install lodash with npm or pnpm. Shall I?"], "use-pnpm"),
        ("shop", ["--command", "echo 1/3 | bc -l"], "rounding"),
        ("shop/src", ["--file", "billing/vat.py"], "rounding"),
        ("infra", ["--error", LOCK], "terraform-state-lock"),
    ],
    ids=["follow-up", "command", "file", "error"],
)
def test_recalls_tries_each_moment_and_records_nothing(home, project, options, name):
    before = home.call("recalls")
    tried = home.json("recalls", *options, cwd=home.workdir(project))
    assert ([each["title"] for each in tried["memories"]], tried["held"]) == ([name], "--command" in options)
    assert f"/{name}.md\n" in tried["context"]
    assert home.call("recalls") == before


def test_a_tried_moment_gets_what_the_hook_gives_and_recalls_lists_what_it_gave(home):
    assert home.call("recall", "shop", command="bc -l")["context"] == Conversation(home).before("bc -l").context
    assert home.call("recall", "infra", error=LOCK)["context"] == Conversation(home, "infra").failed("x", LOCK).context
    path = "src/billing/vat.py"
    assert home.call("recall", "shop", file=path)["context"] == Conversation(home).file(path).context
    listed = home.run("recalls", "-n", 3).stdout
    for part in ("for a file in", "for a failed command in", "for a command in", "was held", 'its cue "bc -l *"'):
        assert part in listed


def test_recalls_says_what_is_wrong_with_a_moment(home):
    assert "one moment" in home.run("recalls", "--prompt", "a", "--file", "b", code=None).stderr
    assert "give a prompt too" in home.run("recalls", "--command", "ls", "--after", "b", code=None).stderr
    assert "Nothing would be recalled" in home.run("recalls", "--command", "ls").stderr


def test_a_note_that_only_cites_a_readme_is_not_about_it(home):
    home.without_model()
    home.write("cites.md", note("Never stash, as CLAUDE.md and README.md say. It loses `ledger.py`."))
    home.write("about.md", note("Edit the template.", "generated", "README.md is generated"))
    home.write("nested.md", note("Keep `billing/CLAUDE.md` short."))
    home.settle()

    def given(file):
        said = home.call("recall", inside="shop", file=file)
        return [each["path"].rpartition("/")[2] for each in said["memories"] + said["pointers"]]

    found = list(map(given, ["CLAUDE.md", "README.md", "billing/CLAUDE.md", "ledger.py"]))
    assert found == [[], ["about.md"], ["nested.md"], ["cites.md"]]


def test_a_faulty_cue_is_named_after_the_request_for_cues_and_after_an_edit(home):
    talk, path = Conversation(home, "edits"), home.write("fridays.md", RULE, "edits")
    assert not talk.file(path, "Edit")
    assert "has no cues" in talk.file(path, "Write", content=RULE).context
    broad = note("Never deploy on a Friday.", type="feedback", avoid_command='["git *"]')
    assert '"git *" matches nearly every command' in talk.file(path, "Write", content=broad).context
    path.write_text(note("Never deploy on a Friday.", type="feedback", paths='"**/*"'))
    assert not talk.file(path)
    assert '"**/*" matches nearly every file' in talk.file(path, "Edit").context
    assert not talk.file(path, "Edit")
    assert not talk.file(path.with_name("gone.md"), "Edit")


def test_a_note_that_alludes_to_a_file_gets_a_pointer(home):
    notes = {
        "class": note("Never block in InvoiceMailer. Keep a ledger."),
        "prose": note("Retention charts start at zero."),
        "glob": note("Lint any `guides/*.md` first."),
        "subject": note("They are retried for a day.", "subject", "Webhooks may be duplicates"),
        "capitals": note("List each new case in TEST.md."),
        "history": note("One line will do.", "history", "Have Claude add a CHANGELOG entry"),
        **{name: note(f"The {name} has a price list.") for name in ("otter", "heron", "badger")},
    }
    for name, text in notes.items():
        home.write(f"{name}.md", text, "hints")
    home.settle()
    expected = {
        "src/invoice_mailer.py": ["class"],
        "scripts/chart-retention.r": ["prose"],
        "guides/setup.md": ["glob"],
        "api/duplicate_webhook.go": ["subject"],
        "api/webhook.go": [],
        "CHANGELOG.md": ["history"],
        **{path: [] for path in ("guides/a.png", "ledger.py", "invoice_parser.py", "CLAUDE.md", "price_list.py")},
    }
    heard = {path: Conversation(home, "hints").file(path) for path in expected}
    assert {path: each.pointed_to for path, each in heard.items()} == expected
    assert not any(each.quoted for each in heard.values())
    assert Conversation(home, "hints").file("doc/TEST.md").reached == ["capitals"]


def test_a_file_whose_name_is_a_word_is_not_named_by_that_word(home):
    home.write(
        "trip.md", note("The plan is to build the shed in May, and test it in June.", "trip", "The plan"), "yard"
    )
    home.write("tools.md", note("Run `./build` from the root only. Never edit `test`.", "tools"), "yard")
    home.settle()
    heard = [Conversation(home, "yard").file(path).quoted for path in ("plan", "bin/plan", "build", "test")]
    assert heard == [[], [], ["tools"], ["tools"]]


def test_a_manifest_or_a_test_is_not_the_subject_of_a_note_that_passes_by_it(home):
    home.write("ci.md", note("CI runs the scripts in package.json, and shows the status of each test.", "ci"), "mill")
    home.settle()
    assert not any(Conversation(home, "mill").file(path) for path in ("web/package.json", "cli/status_test.go"))
