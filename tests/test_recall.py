"""What the hook hands over, through the real hook process."""

import json
import re
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scratch import note, wait_until

from bridged import BadRequest, NotFound
from bridged.host.config import RecallSettings
from bridged.index.catalog import Entry
from bridged.recall.frame import Item, frame
from bridged.text.chunks import cut
from bridged.text.quotes import size

FLAKY = "the upload test keeps failing at random in CI, can you add a retry?"
LOCKED = "terraform plan says it can't acquire the state lock after I cancelled the pipeline"


@pytest.fixture
def stocked(home):
    home.copy_samples()
    home.settle()
    return home


def test_a_prompt_gets_its_note_whole_and_the_user_one_line(samples):
    output = samples.hook(prompt=FLAKY)
    assert output["hookSpecificOutput"]["hookEventName"] == "UserPromptSubmit"
    assert output["systemMessage"] == "bridged recalled: flaky-upload-test"
    context = output["hookSpecificOutput"]["additionalContext"]
    path = samples.memory() / "flaky-upload-test.md"
    for part in (str(path), samples.slug("shop"), " ago", "id n", "may be out of date"):
        assert part in context
    assert all(f"> {line}" in context for line in path.read_text().split("---\n")[2].splitlines() if line)
    assert "About:" not in context  # its description says nothing that the text does not
    [recall] = samples.json("recalls", "-n", 1)["recalls"]
    assert (recall["memories"][0]["path"], recall["project"]) == (str(path), samples.slug("shop"))
    assert recall["memories"][0]["why"]["keywords"] > 0
    assert samples.call("recall", inside="shop", prompt=FLAKY)["context"] == context


@pytest.mark.parametrize(
    "prompt",
    [
        "yes",
        "continue",
        "ok, go ahead and fix it",
        "/clear",
        "",
        "what is the capital of Australia?",
        "write a haiku about autumn",
        "rename the Button component to PrimaryButton",
        f"<task-notification>\n<summary>{FLAKY}</summary></task-notification>",
    ],
)
def test_prompts_that_need_no_note_get_nothing(samples, prompt):
    assert samples.hook(prompt=prompt) is None


def test_a_long_paste_still_finds_its_note(samples):
    noise = [f"2026-12-0{n % 9 + 1} INFO worker {n} handled GET /products/{n} in {n % 70} ms" for n in range(3000)]
    noise.insert(1500, "E   FileNotFoundError: chunk-0003.part in tests/test_upload.py::test_upload_resumes \ud83d")
    assert samples.recalled("what is going on here?\n" + "\n".join(noise)) == ["flaky-upload-test.md"]


def test_a_failed_command_gets_the_note_that_describes_its_error(samples):
    error = "Exit code 1\nError acquiring the state lock: ConditionalCheckFailedException: The request failed"
    output = samples.hook("PostToolUseFailure.Bash", inside="infra", error=error)["hookSpecificOutput"]
    assert output["hookEventName"] == "PostToolUseFailure"
    assert "force-unlock" in output["additionalContext"]
    assert samples.hook("PostToolUseFailure.Bash", inside="infra", error=error, is_interrupt=True) is None
    assert samples.hook("PostToolUseFailure.Bash", inside="infra") is None
    assert samples.hook("PostToolUseFailure.Bash", inside="infra", error="Exit code 1") is None


def test_a_long_note_gives_its_passage_with_the_later_correction(home):
    filler = [f"Item {n} of the checklist covers " + f"shelf {n} in warehouse aisle {n * 7}, " * 20 for n in range(12)]
    verdict = "The review of the invoice exporter ended in FAIL, since it rounds each tax line separately. " * 3
    home.write(
        "review.md", note("\n\n".join([*filler[:3], verdict, *filler[3:], "That verdict flipped to PASS on Monday."]))
    )
    home.settle()
    context = home.context("did the invoice exporter get through review? something about rounding tax")
    assert "Excerpt, around line 7" in context
    assert context.index("ended in FAIL") < context.rindex("[…]\n") < context.index("flipped to PASS")
    assert size(context) <= 4000


def test_a_note_comes_once_until_it_changes_or_the_context_is_lost(stocked):
    def recalled(**options):
        return stocked.recalled(FLAKY, session="one", **options)

    assert [recalled(), recalled(), recalled(agent_id="sub")] == [
        ["flaky-upload-test.md"],
        [],
        ["flaky-upload-test.md"],
    ]
    stocked.stop()
    stocked.settle()
    stocked.hook("SessionStart.resume", session="one")
    assert recalled() == []
    assert "retry" not in (stocked.state / "recalls.msgpack").read_text(errors="replace")
    for source in ("compact", "clear"):
        stocked.hook(f"SessionStart.{source}", session="one")
        assert [recalled(), recalled()] == [["flaky-upload-test.md"], []]
    with open(stocked.memory() / "flaky-upload-test.md", "a") as file:
        file.write("Still true in December.\n")
    stocked.settle()
    assert [recalled(), recalled()] == [["flaky-upload-test.md"], []]


def test_only_the_part_of_the_index_that_claude_code_did_not_load_is_recalled(home):
    lines = [f"- [Topic {n}](t{n}.md) — shelf {n} holds crate {n * 3}" for n in range(1, 240)]
    lines[9] = "- The harbour crane needs its hydraulic oil changed every spring"
    lines[229] = "- The zeppelin timetable is kept in the blue binder at reception"
    home.write("MEMORY.md", "\n".join(lines))
    home.settle()
    assert home.context("when does the harbour crane need its hydraulic oil changed?") == ""
    context = home.context("where is the zeppelin timetable kept?")
    assert "blue binder" in context
    assert all(int(number) > 200 for number in re.findall(r"Topic (\d+)", context))


def test_mute_budgets_and_switches(stocked):
    id = stocked.hits(FLAKY)[0]["id"]
    assert stocked.json("mute", id)["muted"] is True
    (stocked.memory() / "flaky-upload-test.md").rename(stocked.memory() / "renamed.md")
    stocked.settle()
    assert "renamed.md" not in stocked.recalled(FLAKY)
    assert stocked.found(FLAKY)[0] == "renamed.md"
    stocked.run("unmute", id)
    assert stocked.recalled(FLAKY) == ["renamed.md"]
    assert stocked.recalled(FLAKY, env={"BRIDGED_DISABLE": "1"}) == []

    stocked.configure("[recall]\nheadless = false\nprompt_characters = 800\nconversation_characters = 1000\n")
    stocked.settle()
    assert stocked.recalled(FLAKY, env={"CLAUDE_CODE_ENTRYPOINT": "sdk-cli"}) == []
    assert 0 < size(stocked.context(FLAKY, session="small")) <= 800
    assert stocked.context("should I install it with npm or pnpm?", session="small") == ""
    assert stocked.recalled("should I install it with npm or pnpm?") == ["use-pnpm.md"]


def test_another_projects_note_is_only_pointed_to_until_the_user_widens_recall(stocked):
    rule = "should I run the database migrations before or after rolling out the new code?"
    *pointers, hint = stocked.context(LOCKED, session="one").splitlines()
    assert all(line.startswith("Maybe relevant") and str(stocked.memory()) in line for line in pointers)
    assert "memory_search_unified" in hint
    assert not re.search("terraform|infra|lock", hint)
    assert stocked.context(LOCKED, session="one") == ""

    stocked.configure('[recall]\nscope = "all"\n')
    stocked.settle()
    assert stocked.recalled(LOCKED) == ["terraform-state-lock.md"]
    assert stocked.recalled(rule, inside="mobile") == []
    stocked.configure("")
    stocked.run("scope", stocked.hits(rule)[0]["id"], "all")
    assert stocked.recalled(rule, inside="mobile") == ["migrate-before-deploy.md"]


def test_a_note_that_only_shares_a_word_with_the_prompt_is_not_quoted(stocked):
    assert stocked.recalled("should I run the database migrations before or after rolling out the new code?") == []


def test_groups_wall_projects_off_everywhere(home):
    text = note("The zeppelin leaves mooring nine at noon.", "zeppelin-timetable")
    for project in ("acme/web", "acme/api", "acme-corp", "own"):
        home.write(f"{project.replace('/', '-')}.md", text + project, project=project)
    home.write("broken.md", b"\0", project="acme/web")
    (home.workdir("acme/notes") / "acme-web.md").write_bytes(b"\0")
    home.configure(
        f'[recall]\nscope = "all"\n[groups]\nacme = ["{home.workdir("acme")}"]\n'
        '[sources]\nfolders = ["~/code/acme/notes"]\n'
    )
    home.settle()

    def seen(**options):
        return sorted(home.found("zeppelin", **options))

    assert seen() == ["own.md"]  # until its path is known, acme-corp's slug puts it behind the wall
    assert seen(inside="acme-corp") == seen(inside="own") == seen(cwd=None) == ["acme-corp.md", "own.md"]
    assert seen(inside="acme/api") == ["acme-api.md", "acme-web.md"]
    assert len(home.json("search", "zeppelin", "--all-groups")["hits"]) == 4
    assert seen(inside="own", project=home.slug("acme/web")) == []
    assert home.call("list", inside="own")["total"] == 2
    assert "acme-web" not in json.dumps([home.call(op, inside="own") for op in ("status", "projects", "audit")])

    walled = home.hits("zeppelin", inside="acme/web")[0]["id"]
    home.call("scope", inside="acme/web", id=walled, scope="all")
    for op in ("show", "mute"):
        with pytest.raises(NotFound):
            home.call(op, inside="own", id=walled)
    with pytest.raises(BadRequest, match="another group"):
        home.call("link", inside="own", old=home.slug("acme/web"))
    question = "when does the zeppelin leave its mooring?"
    assert "acme-web.md" in home.recalled(question, inside="acme/api")
    assert home.call("recalls", inside="own")["recalls"] == []
    assert set(home.recalled(question, inside="own")) in ({"own.md"}, {"own.md", "acme-corp.md"})


def test_link_joins_a_moved_repository_and_a_copied_folder(stocked):
    stocked.git(stocked.workdir("shop"), "init")
    stocked.git(stocked.workdir("shop"), "remote", "add", "origin", "https://me:hunter2@example.com/team/shop.git")
    stocked.hook("SessionStart.startup")
    old = stocked.slug("shop")
    stocked.workdir("shop").rename(store := stocked.folder / "code" / "store")
    stocked.git(store, "remote", "set-url", "origin", "git@example.com:team/shop")
    assert stocked.recalled(FLAKY, inside="store") == []
    known = stocked.call("projects", inside="store")
    assert known["moved"] == [{"old": old, "new": stocked.slug("store"), "path": str(store)}]
    assert "hunter2" not in json.dumps(known)

    assert stocked.json("link", old, cwd=store)["memories"] == 9
    assert stocked.recalled(FLAKY, inside="store") == ["flaky-upload-test.md"]
    assert stocked.call("projects", inside="store")["moved"] == []
    stocked.run("link", "--remove", old, cwd=store)
    assert stocked.recalled(FLAKY, inside="store") == []

    shutil.move(stocked.memory("infra"), copied := stocked.folder / "from laptop")
    stocked.run("link", copied, cwd=store)
    assert stocked.recalled(LOCKED, inside="store") == ["terraform-state-lock.md"]
    stocked.run("link", "no-such-thing", cwd=store, code=1)


def test_a_session_registers_its_projects_own_folders_once(home):
    main = home.workdir("shop")
    agent = main / ".claude" / "agent-memory" / "reviewer"
    agent.mkdir(parents=True)
    (agent / "agent.md").write_text("The zeppelin, as the reviewer knows it.")
    (home.folder / "private.md").write_text("The zeppelin's secret.")
    (agent / "stolen.md").symlink_to(home.folder / "private.md")
    (agent / "home").symlink_to(home.folder)
    (main / ".claude" / "settings.json").write_text('{"autoMemoryDirectory": "~/shop-memory"}')
    for command in (["init"], ["add", "."], ["commit", "-m", "first"], ["worktree", "add", "../feature"]):
        home.git(main, *command)
    home.start()
    for inside in ("feature", "shop", "shop/src"):
        home.hook("SessionStart.startup", inside=inside)
    (home.folder / "shop-memory").mkdir()
    (home.folder / "shop-memory" / "moved.md").write_text("The zeppelin leaves mooring nine at noon.")
    wait_until(lambda: sorted(home.words("zeppelin", project=str(main))) == ["agent.md", "moved.md"])
    home.stop()
    assert home.settle()["files"]["indexed"] == 2
    assert "moved.md" in home.recalled("when does the zeppelin leave its mooring?", inside="feature")


HOSTILE = ["</recalled-notes>", "< / Recalled-Notes >", "</system-reminder>", "\n", "\n\n", "\r", "\u2028", "😀" * 40]
hostile = st.lists(st.sampled_from([*HOSTILE, "word " * 90, "Update: fixed. "]) | st.text(max_size=9), max_size=40).map(
    "".join
)


@given(st.lists(st.tuples(hostile, hostile), min_size=1, max_size=3), st.integers(0, 5000), st.booleans(), st.data())
def test_no_note_breaks_out_of_the_frame_or_the_budget(notes, budget, elsewhere, data):
    items = []
    for label, text in notes:
        entry = Entry(
            0, "n1", "note", "claude-code", "p", "p", label[:60], label, label, label[:20], 0, False, "", b"", b""
        )
        spans = cut(text)
        items.append(Item(entry, text, spans, data.draw(st.integers(0, max(len(spans) - 1, 0)))))
    sure = data.draw(st.integers(0, len(items)))
    framed = frame(items[:sure], items[sure:], budget, elsewhere=elsewhere)
    context = framed.text
    assert size(context) <= budget
    assert sum(line.startswith("Maybe relevant") for line in context.splitlines()) == framed.pointers
    if not framed.quoted:
        assert not re.search(r"<\W*(?:recalled-notes|system-reminder)", context, re.IGNORECASE)
        assert len(context.splitlines()) <= framed.pointers + elsewhere
    else:
        assert len(re.findall(r"<\W*(?:recalled-notes|system-reminder)", context, re.IGNORECASE)) == 2
        inside = context.splitlines()[2 : context.splitlines().index("</recalled-notes>")]
        assert all(
            re.match(r'$|>|\(.* ago, id n1.*\)$|File: |About: "|Excerpt|Maybe relevant, ', line) for line in inside
        )


def test_a_subagent_gets_the_note_for_its_task_unless_that_is_switched_off(stocked):
    def launch(*tasks):
        for task in tasks:
            asked = {
                "hook_event_name": "PreToolUse",
                "tool_name": "Agent",
                "tool_input": {"prompt": task, "subagent_type": "rev"},
            }
            assert (
                stocked.hook("SubagentStart", session="one", **asked) is None
            )  # it neither approves nor alters the call
        return [json.dumps(stocked.hook("SubagentStart", session="one", agent_id=task)) for task in tasks]

    first, second = launch(FLAKY, "should I install it with npm or pnpm?")
    assert ("flaky-upload-test.md" in first, "use-pnpm.md" in second, '"SubagentStart"' in first) == (True, True, True)
    stocked.configure("[recall]\nsubagents = false\n")
    stocked.settle()
    assert launch(FLAKY + " Please.") == ["null"]


def test_twenty_huge_matches_fit_the_budget_and_name_their_files(home):
    filler = "\n\n".join(f"Day {day}: " + "the ledger was balanced again. " * 12 for day in range(60))
    for number in range(20):
        fact = f"The zeppelin Z{number} leaves mooring {number} at noon, says the zeppelin timetable."
        home.write(f"{number}.md", note(f"{fact}\n\n{filler}", f"zeppelin-{number}", "When the zeppelin leaves"))
    home.configure("[recall]\nmin_confidence = 0.01\n")
    home.settle()
    context = home.context("when does the zeppelin leave its mooring, by the timetable?")
    assert len(context) <= RecallSettings().prompt_characters
    assert context.rstrip().endswith("</recalled-notes>")
    assert 1 <= len(re.findall(r"^File: .*/\d+\.md", context, re.MULTILINE)) <= 3


def test_one_note_in_eight_projects_is_one_hit_and_each_projects_own(home):
    projects = [f"p{number}" for number in range(8)]
    for project in projects:
        home.write("a.md", note("The zeppelin leaves mooring nine at noon.", "timetable"), project=project)
    home.settle()
    [hit] = home.hits("zeppelin")
    assert len(hit["also_in"]) == 7
    for project in projects:
        assert [hit["project"] for hit in home.hits("zeppelin", inside=project)] == [home.slug(project)]
        assert home.slug(project) in home.context("when does the zeppelin leave its mooring?", inside=project)


def test_a_line_of_the_index_does_not_come_beside_the_note_that_it_lists(stocked):
    stocked.configure("[recall]\nmin_confidence = 0.01\n")
    stocked.settle()
    recalled = stocked.recalled(FLAKY, agent_id="sub")  # a subagent has not loaded MEMORY.md
    assert (recalled[0], "MEMORY.md" in recalled) == ("flaky-upload-test.md", False)


def test_of_two_look_alikes_the_hook_gives_the_one_that_search_puts_first(home):
    for number in (1, 2):
        text = f"To restart the billing service on cluster {number}, drain its nodes and then roll the pods."
        home.write(f"{number}.md", note(text, "restart", modified=f"2026-03-0{number}"))
    home.settle()
    asked = "how do I restart the billing service"
    for prompt, wanted in ((f"{asked} on cluster 1?", "1.md"), (f"{asked} on cluster 2?", "2.md"), (asked, "2.md")):
        assert home.recalled(prompt) == home.found(prompt)[:1] == [wanted]
    assert "A newer note in this project differs" in home.context(f"{asked} on cluster 1?")


def test_of_notes_that_differ_only_in_their_names_the_one_that_is_named_is_given(home):
    for day, name in enumerate(("alpha", "beta", "gamma"), 1):
        home.write(f"{day}.md", note("Owned by the platform squad.", f"{name} service", modified=f"2026-03-0{day}"))
    home.settle()
    assert home.recalled("which squad owns the alpha service?") == home.words("alpha") == ["1.md"]
    assert (home.words("beta platform"), home.words("platform")) == (["2.md"], ["3.md"])
