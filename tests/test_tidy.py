import json
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest
from scratch import note

from bridged.cues.cues import Cues
from bridged.feedback.usage import Usage
from bridged.upkeep.endings import ending_of
from bridged.upkeep.findings import key_of

TOPICS = {
    "deploy-day": "Releases go out to production on Friday afternoons, after the team's demo.",
    "release-freeze": "We stopped shipping to production late in the week. Releases now go out on Monday mornings.",
    "pnpm": "Install packages with pnpm, and commit its lockfile.",
    "yarn": "This repository uses yarn to install packages. Its lockfile is the only one allowed.",
    "cents": "Amounts of money are whole cents, and never floats.",
    "refunds": "A refund is a new entry in the ledger.",
    "fonts": "Headings are set in Inter, and body text in Georgia.",
    "colours": "The dark theme takes its colours from the design tokens.",
    "dns": "Certificates renew through a DNS challenge.",
    "replica": "Reports query the read replica of PostgreSQL.",
    "migrations": "A database migration must be reversible.",
    "emoji": "The user dislikes emoji in answers.",
    "locale": "Translations live in one JSON file for each language.",
    "retries": "Webhooks are delivered more than once, so handlers are idempotent.",
}
LARGE = {name: text + " " * 20_000 for name, text in TOPICS.items()}  # too long to read whole, and quick to embed
LISTS = ("groups", "stale", "finished", "repeated", "unhelpful", "overridden")


@pytest.fixture
def shop(module_home, request):
    return Project(module_home, request.node.name[5:45].replace("_", "-"))


class Project:
    def __init__(self, home, name):
        self.home, self.name = home, name

    def write(self, notes):
        for name, text in notes.items():
            self.home.write(f"{name}.md", text, self.name)
        self.home.settle()

    def path(self, name):
        return self.home.memory(self.name) / f"{name}.md"

    def tidy(self):
        return self.home.call("tidy", self.name, project=".")

    def settle(self, *chores):
        return self.home.call("settle", self.name, keys=[chore["key"] for chore in chores])

    def run(self, *args, **options):
        return self.home.run("tidy", *args, cwd=self.home.workdir(self.name), **options)


def names(chore):
    return {Path(path).stem for path in chore["paths"]}


def holding(result, *wanted):
    return [group for group in result["groups"] if names(group) >= set(wanted)]


def test_notes_that_disagree_share_a_group_and_no_file_changes(shop):
    shop.write(LARGE | {"MEMORY": "".join(f"- [{name}]({name}.md) {text}\n" for name, text in TOPICS.items())})
    before = shop.home.fingerprint()
    result = json.loads(shop.run("--json").stdout)
    assert holding(result, "deploy-day", "release-freeze")
    assert holding(result, "pnpm", "yarn")
    assert not holding(result, "MEMORY")
    sizes = [len(group["paths"]) for group in result["groups"]]
    assert 2 <= min(sizes) <= max(sizes) <= 8
    assert sum(sizes) <= 3 * result["notes"] == 3 * len(TOPICS)
    shown = shop.run("-n", "1").stdout
    assert [group["key"] in shown for group in result["groups"][:2]] == [True, False]
    assert shop.tidy() == result
    assert shop.home.fingerprint() == before


def test_a_settled_group_returns_only_when_one_of_its_notes_changes(shop):
    shop.write(LARGE)
    group = holding(shop.tidy(), "pnpm", "yarn")[0]
    shop.path("yarn").write_text("We used yarn until March. Packages are now installed with pnpm.")
    shop.run("--settle", group["key"])
    shop.home.kill()
    shop.home.settle()
    assert all(
        len(names(other) & names(group)) <= 4 and other["key"] != group["key"] for other in shop.tidy()["groups"]
    )
    shop.path("pnpm").touch()
    shop.path("yarn").rename(shop.path("packages"))
    renamed = names(group) - {"yarn"} | {"packages"}
    assert not holding(result := shop.tidy(), *renamed)
    assert result["settled"] == 1
    shop.write({"packages": "Install packages with bun."})
    back = shop.tidy()["groups"][0]
    assert names(back) == renamed
    assert "packages.md changed" in back["reason"]
    shop.settle(back)
    assert not holding(result := shop.tidy(), *renamed)
    assert result["settled"] == 1


def test_settling_comes_to_an_end_and_a_new_note_is_still_brought_up(shop):
    shop.write(LARGE)
    shop.settle(*shop.tidy()["groups"])
    assert "Nothing to tidy among 14 notes" in shop.run().stdout
    shop.write({"decimals": "Amounts of money are decimals with two places, and not cents."})
    assert holding(shop.tidy(), "decimals", "cents")
    shop.settle(*shop.tidy()["groups"])
    shop.write({"emoji": "Certificates are renewed by hand, and no longer through a DNS challenge."})
    assert holding(shop.tidy(), "emoji", "dns")


def test_a_small_project_is_read_once_beside_its_instructions_and_later_only_what_is_new(shop):
    code = shop.home.workdir(shop.name)
    (code / "CLAUDE.md").write_text("Install with npm.")
    (code / "AGENTS.md").symlink_to("CLAUDE.md")
    shop.write(TOPICS)
    [whole] = shop.tidy()["groups"]
    assert (names(whole), whole["beside"]) == (set(TOPICS), [str(code / "CLAUDE.md")])
    assert "CLAUDE.md" in shop.run().stdout
    shop.path("yarn").unlink()
    assert shop.settle(whole) == {"settled": 1, "notes": len(TOPICS) - 1}
    assert shop.tidy()["groups"] == []
    shop.write({"decimals": "Amounts of money are decimals with two places, and not cents."})
    [new] = shop.tidy()["groups"]
    assert ([Path(path).stem for path in new["paths"][:2]], len(new["paths"]) <= 8) == (["decimals", "cents"], True)
    shop.settle(new)
    shop.write({"emoji": "Certificates are renewed by hand, and no longer through a DNS challenge."})
    assert len(holding(shop.tidy(), "emoji", "dns")) == 1


def test_a_finding_has_one_key_and_either_command_puts_it_away(shop):
    def listed():
        audited = shop.home.call("audit", shop.name, project=".", kind="duplicate")["findings"]
        return [[each["key"] for each in found] for found in (audited, shop.tidy()["repeated"])]

    shop.write({"pnpm": TOPICS["pnpm"], "again": TOPICS["pnpm"]})
    [key], _ = listed()
    for away in (("tidy", "--settle"), ("audit", "--dismiss")):
        assert listed() == [[key], [key]]
        shop.home.run(*away, key)
        assert listed() == [[], []]
        shop.home.run("audit", "--restore", key)


def test_a_key_outlives_deleting_and_renaming_its_notes(shop):
    shop.write({name: TOPICS[name] for name in ("pnpm", "yarn", "cents")})
    [group] = shop.tidy()["groups"]
    shop.path("yarn").unlink()
    shop.path("cents").rename(shop.path("money"))
    assert shop.settle(group) == {"settled": 1, "notes": 2}
    assert not shop.tidy()["groups"]


def test_a_slip_in_one_key_settles_nothing(shop):
    shop.write({name: TOPICS[name] for name in ("pnpm", "yarn")})
    [group] = shop.tidy()["groups"]
    start, last = group["key"][:-1], group["key"][-1]  # any other change passes the key's sum one time in 4,096
    for slip in (start, start + ("1" if last == "0" else "0"), "1"):
        assert "copy it whole" in shop.run("--settle", group["key"], slip, code=2).stderr
    assert "give both" in shop.run("--settle", code=2).stderr
    assert "bridgectl projects" in shop.run("--project", "nowhere", code=1).stderr
    assert shop.tidy()["groups"] == [group]


def test_one_note_or_none_makes_no_group(shop):
    assert "no notes" in shop.run("--project", ".").stdout
    shop.write({"pnpm": TOPICS["pnpm"]})
    assert not any(map(shop.tidy().get, LISTS))


def test_what_an_earlier_release_settled_stays_away_until_its_note_changes(shop):
    shop.write({"log": "Status: shipped"})
    [finished] = shop.tidy()["finished"]
    shop.home.call("settle", shop.name, keys=[key_of("g", finished["ids"])])
    with closing(sqlite3.connect(shop.home.paths.memory_db)) as sql, sql:
        sql.execute("UPDATE settlements SET key = ? WHERE id = ?", (key_of("f", finished["ids"]), *finished["ids"]))
    assert shop.tidy()["finished"] == []
    shop.write({"log": "Status: shipped, twice"})
    assert list(map(names, shop.tidy()["finished"])) == [{"log"}]


def test_what_is_finished_repeated_or_unhelpful_is_listed_until_it_is_settled(shop):
    log = note("Moved the search to the new cluster.", description="Search migration — DONE (PR 12)")
    shop.write({"log": log, "pnpm": TOPICS["pnpm"], "again": TOPICS["pnpm"], "dns": TOPICS["dns"]})
    [dns] = shop.home.hits("certificates DNS", inside=shop.name, project=".", mode="keyword")
    for _ in range(3):
        shop.home.call("feedback", shop.name, id=dns["id"], helpful=False)
    result = shop.tidy()
    listed = {kind: list(map(names, result[kind])) for kind in LISTS[1:] if result[kind]}
    assert listed == {"finished": [{"log"}], "repeated": [{"pnpm", "again"}], "unhelpful": [{"dns"}]}
    assert "DONE (PR 12)" in shop.run().stdout
    shop.settle(*result["finished"], *result["unhelpful"])
    assert [kind for kind in LISTS if shop.tidy()[kind]] == ["groups", "repeated"]


def test_ignored_pointers_and_overridden_cues_are_listed_until_the_cue_changes(shop):
    shop.write({"pnpm": note(TOPICS["pnpm"], avoid_commands='["npm *", "yarn add *"]'), "dns": TOPICS["dns"]})
    dns, pnpm = shop.tidy()["groups"][0]["ids"]
    shop.home.stop()
    usage, cues = Usage(shop.home.paths.usage_db), Cues(avoid_commands=("npm *", "yarn add *"))
    usage.add(time.time(), shop.home.slug(shop.name), {"pointed": 12}, dns)
    for session, cue in enumerate(["npm *"] * 3 + ["yarn add *"]):
        usage.witness(time.time(), str(session), pnpm, "overridden", cue, cues)
    usage.close()
    shop.home.settle()
    [overridden], [ignored] = map(shop.tidy().get, ("overridden", "unhelpful"))
    assert (overridden["ids"], ignored["ids"]) == ([pnpm], [dns])
    assert overridden["reason"].endswith(': "npm *" in 3 conversations')
    shop.write({"pnpm": note(TOPICS["pnpm"], avoid_commands='["npm install *"]')})
    assert not shop.tidy()["overridden"]


def test_a_note_whose_file_has_moved_is_listed_as_stale(shop):
    home, code = shop.home, shop.home.workdir(shop.name)
    (code / "src").mkdir()
    (code / "src" / "tax.py").write_text("RATE = 20\n")
    for step in ("init -b main", "add .", "commit -m one", "mv src/tax.py src/vat.py", "commit -m two"):
        home.git(code, *step.split())
    shop.write({"tax": "The rate is set in `src/tax.py`."})
    [stale] = shop.tidy()["stale"]
    assert (names(stale), stale["reason"]) == ({"tax"}, "src/tax.py has moved to src/vat.py")
    assert [each["key"] for each in home.call("audit", shop.name, project=".", kind="stale")["findings"]] == [
        stale["key"]
    ]


def test_without_vectors_notes_are_grouped_by_their_words(home):
    home.without_model()
    shop = Project(home, "shop")
    shop.write(LARGE)
    assert holding(result := shop.tidy(), "pnpm", "yarn")
    assert "words alone" in result["notices"][0]


def test_another_group_can_neither_list_nor_settle_and_an_export_keeps_what_was_settled(home):
    home.configure('[groups]\nwork = ["~/code/shop"]\n')
    shop = Project(home, "shop")
    shop.write({name: TOPICS[name] for name in ("pnpm", "yarn")})
    [group] = shop.tidy()["groups"]
    assert home.call("tidy", "blog")["notes"] == 0
    assert home.call("settle", "blog", keys=[group["key"]])["notes"] == 0
    assert shop.settle(group)["notes"] == 2
    home.call("export", "shop", path=str(export := home.folder / "all.jsonl"))
    assert export.read_text().count('"settlement"') == 2


@pytest.mark.parametrize(
    ("description", "body", "finished"),
    [
        ("DONE: the skills moved to their own repository", "", True),
        ("Cache rewrite (completed 2026-03-02)", "", True),
        ("The backlog closed 2026-07-06 with no findings left", "", True),
        ("The move to Vite is complete.", "", True),
        ("Plan for the importer", "**Status:** shipped in v2\n\nSteps…", True),
        ("Plan", "- [x] one\n- [x] two\n- [x] three\n", True),
        ("Plan — DONE", "- [x] one\n- [ ] two\n", False),
        ("Plan", "Status: not done", False),
        ("Types audit (mostly done)", "", False),
        ("Run gofmt before you say that it is done", "", False),
        ("A closed issue can be reopened; merged branches are deleted", "", False),
    ],
)
def test_a_note_is_finished_only_if_it_says_so_of_itself(description, body, finished):
    assert bool(ending_of("a-note", description, "", body)) == finished


def test_a_status_is_quoted_on_one_line_and_a_muted_note_is_marked(shop):
    shop.write({"log": "Search\n\n---\n\n## Status: shipped\n", "dns": TOPICS["dns"]})
    shop.home.call("mute", shop.name, id="log")
    lines = shop.run().stdout.splitlines()
    assert " 1. it says: Status: shipped" in lines
    assert {("log.md" in line, line.endswith("  muted")) for line in lines} == {(True, True), (False, False)}
