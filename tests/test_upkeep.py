import json
import os
import random
import time
from pathlib import Path

import pytest
from scratch import DATA, note, wait_until

from bridged import NotFound
from bridged.daemon.schedule import Schedule
from bridged.host.health import Health
from bridged.store.memory_db import MemoryDb

PAIRS = [json.loads(line) for line in (DATA / "near-duplicates.jsonl").read_text().split("\n") if line]
RULE = "Always run the database migrations before deploying the billing service."
PORT = "The staging Postgres for the orders service listens on port {}; connect through the bastion."


def dated(text, day, name=None):
    return note(text, name, modified=f"2026-03-{day:02}T10:00:00Z")


def remember(home, content, **fields):
    return home.call("remember", inside="shop", kind="pattern", content=content, **fields)["id"]


def vote(home, id, helpful, times):
    for _ in range(times):
        home.call("feedback", id=id, helpful=helpful)


def test_the_text_decides_what_folds_and_what_conflicts(home):
    """Every pair must come out as labelled. "Please" alone moves a short text's cosine past the default threshold."""
    groups = "".join(f'g{n} = ["{home.workdir(f"p{n}")}"]\n' for n in range(len(PAIRS)))
    home.configure(f"[dedupe]\nthreshold = 0.8\n[groups]\n{groups}")
    for number, pair in enumerate(PAIRS):
        home.write("older.md", dated(pair["older"], 1, "first"), project=f"p{number}")
        home.write("newer.md", dated(pair["newer"], 2, "second"), project=f"p{number}")
    home.settle()
    allowed = {"fold": ["fold"], "conflict": ["conflict"], "distinct": ["apart", "conflict"]}
    wrong = []
    for number, pair in enumerate(PAIRS):
        newer, older = (
            home.call("show", inside=f"p{number}", id=each["id"])
            for each in home.call("list", inside=f"p{number}")["memories"]
        )
        folded, disputed = newer["also_in"] == [older["path"]], newer["conflicts_with"] == [older["id"]]
        assert older["conflicts_with"] == [newer["id"]] * disputed
        outcome = "fold" if folded else "conflict" if disputed else "apart"
        if outcome not in allowed.get(pair["expect"], ["apart"]):
            wrong.append((number + 1, outcome, *pair.values()))
    assert not wrong, "\n".join(map(str, wrong))


def test_a_fold_shows_the_most_recent_and_comes_apart_by_itself(home):
    paths = [home.write("rule.md", dated(RULE, day), project=f"p{day}") for day in (1, 2)]
    paths.append(home.write("rule.md", RULE.upper(), project="p3"))
    os.utime(paths[2], (0, time.mktime((2026, 3, 3, 12, 0, 0, 0, 0, 0))))

    def shown(**options):
        home.settle()
        return [
            [Path(path) for path in (hit["path"], *hit["also_in"])]
            for hit in home.hits("billing migrations", **options)
        ]

    assert shown() == [paths[::-1]]
    assert {name: home.status()["files"][name] for name in ("found", "shown", "folded")} == {
        "found": 3,
        "shown": 1,
        "folded": 2,
    }
    assert shown(inside="p1")[0][0] == shown(project="p1")[0][0] == paths[0]
    assert str(paths[0]) in home.context("should the billing migrations run before deploying?", inside="p1")
    paths[2].unlink()
    assert shown() == [[paths[1], paths[0]]]
    paths[0].write_text(dated(RULE + " Take a backup first.", 1))
    assert sorted(shown()) == [[paths[0]], [paths[1]]]


def test_nothing_folds_across_groups_and_undo_keeps_a_pair_apart(home):
    for project in ("one", "two", "acme"):
        home.write("rule.md", RULE, project=project)
    home.configure(f'[groups]\nacme = ["{home.workdir("acme")}"]\n')
    home.settle()
    assert home.json("dedupe", "--dry-run")["folded"] == 1
    assert home.json("history")["runs"] == []
    assert len(home.hits("billing", all_groups=True)) == 2
    run = home.json("import", "--dedupe")["run"]
    assert "the same words" in home.run("history").stdout
    assert [home.call("status", each)["jobs"]["dedupe"]["result"] for each in ("one", "acme")] == ["1 folded", None]
    assert home.json("dedupe")["changes"] == []
    home.run("undo", run)
    home.stop()
    assert home.json("dedupe")["changes"] == []
    assert len(home.hits("billing")) == 2
    home.run("undo", "r0", code=1)


def test_of_two_that_disagree_the_newer_comes_first_unless_the_older_is_asked_for(home):
    for older, newer in ((5432, 5433), (5433, 5432)):
        home.write("old.md", dated(PORT.format(older), 1))
        home.write("new.md", dated(PORT.format(newer), 2))
        home.write("theirs.md", dated(PORT.format(6000), 3), project="other")
        home.settle()
        assert home.found("which port does staging postgres use", inside="shop")[:2] == ["new.md", "old.md"]
        assert home.found(f"postgres port {older}")[0] == "old.md"
    context = home.context("which port does the staging postgres for orders listen on?")
    assert ("5432" in context, "5433" in context, "older note" in context) == (True, False, True)
    conflicts = [finding for finding in home.json("audit")["findings"] if finding["kind"] == "conflict"]
    assert [Path(finding["path"]).name for finding in conflicts] == ["old.md"]


def test_consolidation_archives_the_weak_and_keeps_what_failures_teach(home):
    home.settle()
    weak = remember(home, "The zeppelin might leave at noon", reward=0.2)
    warning = remember(home, "Never moor the zeppelin in a storm", reward=0, metadata={"success": False})
    unrated, disliked = remember(home, "The zeppelin is silver"), remember(home, "The zeppelin is a boat")
    failed = {
        "task": "Land the zeppelin on the roof",
        "critique": "Use the mast instead",
        "reward": 0.1,
        "success": False,
    }
    episode = home.call("remember", inside="shop", kind="episode", **failed)["id"]
    vote(home, disliked, False, 4)
    vote(home, unrated, False, 2)

    def live():
        return {hit["id"] for hit in home.hits("zeppelin")}

    assert home.json("consolidate", "--dry-run")["archived"] == 3
    assert len(live()) == 5
    run = home.json("consolidate")["run"]
    assert live() == {warning, unrated}
    assert {memory["id"] for memory in home.json("list", "--archived")["memories"]} == {weak, disliked, episode}
    assert home.status()["entries"] == {"note": 0, "pattern": 2, "episode": 0, "skill": 0}
    assert "Use the mast" in home.call("lessons", task="land the zeppelin")["summary"]
    assert "Use the mast" in home.context("let's land the zeppelin on the roof")
    assert "might leave" not in home.context("might the zeppelin leave at noon?")
    home.run("undo", run)
    assert home.json("consolidate")["changes"] == []
    assert len(live()) == 5


def test_a_proven_pattern_becomes_one_skill_that_links_to_it(home):
    home.settle()
    proven, contested = remember(home, "Warm the font cache before rendering"), remember(home, "Render twice")
    warning = remember(home, "Rendering in threads crashes", metadata={"success": False})
    remember(home, "Warm the font cache before rendering")
    for id, helpful, unhelpful in ((proven, 2, 0), (contested, 3, 3), (warning, 5, 0)):
        vote(home, id, True, helpful)
        vote(home, id, False, unhelpful)
    [change] = home.json("consolidate")["changes"]
    assert (change["action"], change["id"]) == ("promote", proven)
    assert home.json("related", change["other"])["related"][0] == home.call("list", kind="pattern")["memories"][-1] | {
        "relation": "made from",
        "why": "made from",
    }
    assert home.json("consolidate")["changes"] == []
    assert home.status()["entries"]["skill"] == 1
    question = "should I warm the font cache before rendering?"
    assert change["other"] in home.context(question)
    home.call("mute", id=proven)
    assert "Warm the font cache" not in home.context(question)
    assert home.json("forget", proven)["forgotten"] == 2
    with pytest.raises(NotFound):
        home.call("show", id=change["other"])


def test_any_sequence_of_jobs_and_undos_loses_nothing(home):
    rng = random.Random(11)
    home.without_model()
    for number in range(12):
        home.write(f"{number}.md", rng.choice([RULE, PORT.format(1), PORT.format(2)]), project=f"p{number % 3}")
    home.settle()
    before, stored, runs = home.fingerprint(), {}, []
    for _ in range(250):
        step = rng.choice(["remember", "vote", "vote", "dedupe", "consolidate", "undo"])
        if step == "remember" or not stored:
            content = f"Fact number {rng.randrange(25)}"
            stored[remember(home, content, reward=rng.choice([None, 0.1, 0.9]))] = content
        elif step == "vote":
            vote(home, rng.choice(sorted(stored)), rng.random() < 0.5, rng.randint(1, 4))
        elif step == "undo" and runs:
            home.call("undo", run=rng.choice(runs))
        elif step != "undo" and (run := home.call(step))["changes"]:
            runs.append(run["run"])
    assert {change["action"] for run in home.call("history", limit=999)["runs"] for change in run["changes"]} == {
        "fold",
        "archive",
        "promote",
    }
    for run in runs:
        home.call("undo", run=run)
    assert {memory["id"]: memory["title"] for memory in home.call("list", kind="pattern")["memories"]} == stored
    assert home.fingerprint() == before


def test_the_daemon_runs_every_job_by_itself(home):
    home.without_model()
    home.configure(
        "[schedule]\n" + "".join(f"{job}_seconds = 0.3\n" for job in ("dedupe", "consolidate", "housekeeping"))
    )
    home.start()
    weak = remember(home, "A weak memory", reward=0.1)
    wait_until(lambda: home.call("show", id=weak)["archived"])
    wait_until(lambda: len(list(Path(home.paths.backups).glob("*.db"))) == 7)
    newest = max(Path(home.paths.backups).glob("*.db"))
    wait_until(lambda: max(Path(home.paths.backups).glob("*.db")) > newest)
    home.stop()
    assert len(list(Path(home.paths.backups).glob("*.db"))) == 7
    jobs = home.settle() and home.status()["jobs"]
    assert (jobs["dedupe"]["result"], jobs["rescan"]["last_run"]) == ("nothing to do", None)
    assert len(home.call("history")["runs"]) == 1


def test_a_daily_job_runs_once_across_restarts_and_survives_its_own_failure(tmp_path):
    memory, health, ran = MemoryDb(str(tmp_path / "memory.db")), Health(), []

    def restart(hours, job):
        schedule = Schedule(
            {"daily": job, "probe": lambda: ran.append("probe") or "ok"},
            memory,
            health,
            lambda: time.time() + hours * 3600,
        )
        ran.clear()
        schedule.set_intervals({"daily": 86400, "probe": 0.1})
        wait_until(lambda: ran.count("probe") >= 2)  # jobs run in turn, so anything overdue has run by now
        status = schedule.status()["daily"]
        schedule.stop()
        return ran.count("daily"), status.result

    def daily():
        ran.append("daily")
        return "done"

    assert [restart(hours, daily) for hours in (0, 20, 100, 110)] == [(0, None), (0, None), (1, "done"), (0, "done")]
    assert restart(200, lambda: 1 / 0) == (0, "failed: division by zero")
    assert "daily job failed" in health.problems()[0].what
    assert restart(300, daily) == (1, "done")
    assert health.problems() == []


def test_audit_names_each_fault_with_its_file_and_line(home, samples):
    assert samples.json("audit")["findings"] == []
    listed = ["secret", "latin", "broken", "links", "copy", "original", "gone"]
    home.write("MEMORY.md", "".join(f"- [{name}]({name}.md)\n" for name in listed) + "- filler\n" * 200)
    home.write("secret.md", "Deploy key:\n" + "ghp_" + "Zq8xWv3LmN5pR7tY2uK4jH6gF9dS1aB0cE3i")
    home.write("latin.md", "First line.\nLe café est à côté.".encode("cp1252"))
    home.write("broken.md", "---\nname: a: b\n---\nText.")
    home.write("links.md", "See [[Latin]] and `[[ -f x ]]`.\n\nAlso [[nothing]].")
    home.write("copy.md", dated(RULE, 1))
    home.write("original.md", dated(RULE, 2))
    home.write("forgotten.md", note("Never push straight to the main branch; open a pull request.", type="feedback"))
    home.write("MEMORY.md", "- rule.md", project="other")
    home.write("e.md", "Its name is only the end of a listed one.", project="other")
    home.write(
        "rule.md",
        note("Always open a pull request, and never push to main directly.", type="feedback"),
        project="other",
    )
    home.settle()
    found = {(each["kind"], Path(each["path"]).name, each["line"]) for each in home.json("audit")["findings"]}
    assert found == {
        ("secret", "secret.md", 2),
        ("index_overflow", "MEMORY.md", 201),
        ("dead_entry", "MEMORY.md", 7),
        ("unlisted", "forgotten.md", 1),
        ("unlisted", "e.md", 1),
        ("repeated", "forgotten.md", 1),
        ("duplicate", "copy.md", 1),
        ("encoding", "latin.md", 2),
        ("frontmatter", "broken.md", 2),
        ("dead_link", "links.md", 3),
    }
    report = home.run("audit").stdout
    assert report.startswith("Secrets in notes (1)")
    assert "Zq8x" not in report
