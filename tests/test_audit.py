"""The audit is a list to act on, and memories that disagree are never given without a word."""

import json
from pathlib import Path

import pytest
from mcp_session import mcp
from scratch import note

from bridged.wire.errors import NotFound

TOKEN = "ghp_" + "Zq8xWv3LmN5pR7tY2uK4jH6gF9dS1aB0cE3i"
OTHER_TOKEN = "ghp_" + "Ab3dEf6hIj9lMn2pQr5tUv8xYz1bCd4fGh7j"
TOPICS = ["otters", "glaciers", "violins", "turbines"]


@pytest.fixture(scope="module")
def shared(module_home):
    module_home.configure('[groups]\nacme = ["~/code/acme"]\n')
    module_home.settle()
    return module_home


def findings(home, project, **args):
    home.settle()
    return home.call("audit", project, project=".", **args)["findings"]


def remember(home, project, content, **args):
    return home.call("remember", project, kind="pattern", content=content, **args)


def test_one_cause_is_one_finding_with_every_place(shared):
    home = shared
    home.write("MEMORY.md", "- [a](otters.md)\n- [b](gone.md)\n- [c](lost.md)", "causes")
    for topic in TOPICS:
        home.write(f"{topic}.md", f"{topic}\n[[the-plan]] [[about-{topic}-later]] [[ABC-12]]\n{TOKEN}", "causes")
        home.write(f"deep/er/{topic}.md" if topic == "otters" else f"{topic}.md", topic, "bare")
    found = findings(home, "causes")
    assert [(each["kind"], len(each["places"]), each["minor"]) for each in found] == [
        ("secret", 4, False),
        ("dead_entry", 2, False),
        ("unlisted", 3, False),
        ("dead_link", 4, False),
        ("dead_link", 4, True),
    ]
    assert {(Path(spot["path"]).stem, spot["line"]) for spot in found[0]["places"]} == {(each, 3) for each in TOPICS}
    assert [(each["kind"], len(each["ids"])) for each in findings(home, "bare")] == [("unlisted", 4)]
    assert {each["key"] for each in found} <= {each["key"] for each in home.call("audit")["findings"]}

    shown = home.run("audit", "--project", home.workdir("causes"))
    assert "4 findings in 5 files. 1 minor" in shown.stdout
    assert "bridgectl tidy" in shown.stderr
    assert "about-otters-later" not in shown.stdout
    assert "about-otters-later" in home.run("audit", "--all").stdout
    assert findings(home, "causes", kind="dead-entry") == [found[1]]
    assert "secret, index_overflow, conflict" in home.run("audit", "--kind", "secrte", code=2).stderr


def test_a_link_to_a_renamed_note_names_it(shared):
    shared.write("release-train-schedule-2026.md", "Weekly.", "renamed")
    shared.write("other.md", "See [[release_train_schedule]].", "renamed")
    [finding] = findings(shared, "renamed", kind="dead_link")
    assert ("perhaps release-train-schedule-2026.md" in finding["what"], finding["minor"]) == (True, False)


def test_a_dismissal_lasts_until_the_cause_changes(home, other_home):
    home.write("MEMORY.md", "- key.md")
    home.write("key.md", f"The key is {TOKEN}")
    for topic in TOPICS[:2]:
        home.write(f"{topic}.md", topic)
    secret, unlisted = (each["key"] for each in findings(home, "shop"))
    assert "nothing was changed" in home.run("audit", "--dismiss", secret, "--dismiss", "f0", code=1).stderr
    assert len(findings(home, "shop")) == 2
    assert "Keys follow --dismiss" in home.run("audit", secret, code=2).stderr
    home.run("audit", "--dismiss", secret, unlisted)

    home.kill()
    home.write("key.md", f"A new first line.\n\nThe key is {TOKEN}")
    home.write("MEMORY.md", "- key.md\n- otters.md")
    assert findings(home, "shop") == []
    assert "2 dismissed" in home.run("audit").stdout
    assert [each["key"] for each in home.json("audit", "--dismissed")["findings"]] == [secret, unlisted]
    home.run("export", export := home.folder / "export.jsonl")
    assert other_home.json("restore", export)["skipped"] == []
    other_home.run("export", again := other_home.folder / "export.jsonl")
    assert again.read_text().count('"dismissal"') == 3

    home.run("audit", "--restore", secret)
    assert [each["key"] for each in findings(home, "shop")] == [secret]
    home.run("audit", "--dismiss", secret)
    home.write("key.md", f"The key is {OTHER_TOKEN}")
    home.write("violins.md", "violins")
    assert [Path(each["path"]).name for each in findings(home, "shop")] == ["key.md", "violins.md"]


def test_dismissals_and_disagreements_stop_at_a_wall(shared):
    home = shared
    for project in ("acme", "open"):
        home.write("key.md", f"The {project} key is {OTHER_TOKEN}", project)
    secret, unlisted = findings(home, "acme")
    with pytest.raises(NotFound):
        home.call("dismiss", "open", keys=[unlisted["key"]])
    assert home.slug("acme") not in json.dumps(home.call("dismiss", "open", keys=[secret["key"]]))
    assert findings(home, "acme") == [secret, unlisted]
    assert home.call("audit", "acme")["dismissed"] == 0

    theirs = remember(home, "acme", "Invoices go out on Tuesdays")["id"]
    everywhere = remember(home, "open", "Invoices go out on Sundays", **{"global": True})
    assert everywhere["disagrees_with"] == []
    assert theirs not in json.dumps(home.call("audit", "open"))
    assert [each["ids"] for each in findings(home, "acme", kind="conflict")] == [[theirs, everywhere["id"]]]


@pytest.mark.parametrize(
    ("number", "old", "new", "disagree"),
    [
        (number, *case)
        for number, case in enumerate(
            [
                ("deploy on Fridays", "deploy on Mondays", True),
                ("We deploy on Fridays.", "Always deploy on Mondays", True),
                ("The freeze starts in November", "The freeze starts in December", True),
                ("The timeout is 30 seconds", "The timeout is 60 seconds", True),
                ("Retry three times", "Retry five times", True),
                ("Ask Alice for reviews", "Ask Bob for reviews", True),
                ("Use pnpm to install packages", "Use npm to install packages", True),
                ("Always squash commits", "Never squash commits", True),
                ("Mock the database in tests", "Don't mock the database in tests", True),
                ("Caching is enabled in staging", "Caching is disabled in staging", True),
                (
                    "The nightly backup job runs on Fridays with gzip from pip",
                    "The nightly backup job runs on Mondays with gzip from conda",
                    True,
                ),
                ("use pnpm", "use Postgres", False),
                ("Never use npm", "Use pnpm", False),
                ("Deploy on Fridays", "We deploy on Friday", False),
                ("Deploy on Fridays", "Never deploy on Mondays", False),
                ("Deploy on Fridays", "Plan on Mondays", False),
                ("Run the linter before a commit", "Run the tests before a commit", False),
                ("Retry three times", "Retry 3 times", False),
            ]
        )
    ],
)
def test_remember_and_audit_say_what_disagrees(shared, number, old, new, disagree):
    project = f"pair{number}"
    first, second = remember(shared, project, old), remember(shared, project, new)
    assert first["disagrees_with"] == []
    assert [each["id"] for each in second["disagrees_with"]] == [first["id"]] * disagree
    assert [each["ids"] for each in findings(shared, project)] == [[first["id"], second["id"]]] * disagree


def test_a_pattern_disagrees_with_one_sentence_of_a_note(shared):
    home = shared
    body = (
        "We deploy the storefront on Fridays.\n\n**Why:** traffic is lowest then, and support has the most people in."
    )
    path = home.write("deploys.md", note(body, "deploys", "When the storefront is released"), "long")
    home.settle()
    said = home.run("remember", "pattern", "Deploy the storefront on Mondays", cwd=home.workdir("long")).stdout
    assert "It disagrees with" in said
    assert "deploys.md" in said
    assert [each["path"] for each in findings(home, "long", kind="conflict")] == [str(path)]
    context = home.context("which day do we deploy the storefront on?", inside="long")
    for said in ("Fridays", "A newer note differs from this one", "Mondays", "An older note differs from this one"):
        assert context.count(said) == 1
    with mcp(home, "long") as session:
        stored = session.call("agentdb_pattern_store", content="Deploy the storefront on Sundays")
    assert (len(stored["disagrees_with"]), "disagrees" in stored["notice"]) == (2, True)


def test_the_hook_never_gives_two_opposite_rules_without_saying_so(shared):
    home, rule = shared, "Run the migrations in src/db/migrate.py {} minutes before the deploy of the billing service."
    cues = {"avoid_commands": '["make migrate"]', "when": '["ship billing"]'}
    for name, day in (("older", 1), ("newer", 2)):
        home.write(f"{name}.md", note(rule.format(10 * day), name, modified=f"2025-01-0{day}", **cues), "hooked")
    home.write("third.md", "Black leaves src/db/migrate.py alone.", "hooked")
    home.settle()
    file = {"file_path": str(home.workdir("hooked") / "src/db/migrate.py")}
    said = [
        home.hook(inside="hooked", prompt="when do I run the migrations for the billing service deploy?"),
        home.hook(inside="hooked", prompt="ship billing"),
        home.hook(
            "PostToolUse.Bash",
            "hooked",
            hook_event_name="PreToolUse",
            tool_name="Bash",
            tool_input={"command": "make migrate"},
        ),
        home.hook("PostToolUse.Edit", "hooked", tool_name="Read", tool_input=file),
    ]
    words = ("newer.md", "An older note", "older.md", "A newer note")
    given = [tuple(word for word in words if word in json.dumps(each)) for each in said]
    assert given == [words[:2], words, words, words]


def test_going_back_to_an_earlier_rule_makes_it_the_one_that_is_recalled(shared):
    home, rule = shared, "Release the storefront on {}"
    first, second, _ = (remember(home, "back", rule.format(day))["id"] for day in ("Tuesdays", "Thursdays", "Tuesdays"))
    assert [each["ids"] for each in findings(home, "back")] == [[second, first]]
    context = home.context("when do we release the storefront?", inside="back")
    assert ("Tuesdays" in context, "Thursdays" in context) == (True, False)


def test_a_mistyped_project_is_not_called_clean(shared):
    for command, code in (("audit", 0), ("recalls", 0), ("tidy", 1)):
        for name in ("shpo", "~/code/shpo"):
            said = shared.run(command, "--project", name, code=code)
            assert (said.stdout, f"o project is called {name!r}" in said.stderr) == ("", True)


def test_a_dismissal_follows_a_renamed_note_and_a_linked_project(shared):
    home = shared
    path = home.write("key.md", f"The moving key is {TOKEN}", "before")
    home.call("dismiss", "before", keys=[each["key"] for each in findings(home, "before", kind="secret")])
    path.rename(path.with_name("token.md"))
    assert findings(home, "before", kind="secret") == []
    home.run("link", "--", home.slug("before"), cwd=home.workdir("after"))
    [dismissed] = findings(home, "after", kind="secret", dismissed=True)
    home.call("dismiss", "after", keys=[dismissed["key"]], dismissed=False)
    assert findings(home, "after", kind="secret") == [dismissed]
