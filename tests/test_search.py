import os
import random
from datetime import datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scratch import note

from bridged import BadRequest, NotFound

NOTES = {
    "chinese.md": "部署前必须先运行数据库迁移，然后用pytest检查结果。",
    "japanese.md": "ログイン画面のタイムアウトは三十秒です。",
    "korean.md": "배포하기 전에 캐시를 삭제해야 합니다.",
    "path.md": "The bug is in services/billing/tax_rules.py near the top.",
    "path-words.md": "Our py rules on tax: billing rules, tax services, and billing tax.",
    "flag.md": "Never push with --force here.",
    "flag-words.md": "Do not force a decision; force never helps.",
    "version.md": "Pinned to v2.14.1 for now.",
    "version-words.md": "There were 14 failures, 2 retries and 1 success.",
    "package.md": "Install @scope/left-pad first.",
    "snake.md": "Set max_retry_count before the call.",
    "camel.md": "Call getUserProfile on GitHub.",
    "cpp.md": "The parser is in C++ now.",
    "c.md": "The driver is in C now.",
    "accents.md": "Meet at the café near the Straße.",
}


@pytest.fixture(scope="module")
def keywords(module_home):
    module_home.without_model()
    for name, text in NOTES.items():
        module_home.write(f"n{list(NOTES).index(name)}/{name}", note(text))
    module_home.settle()
    return module_home


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        *[(query, "chinese.md") for query in ("库", "迁移", "数据库迁", "pytest")],
        *[(query, "japanese.md") for query in ("タイムアウト", "ﾛｸﾞｲﾝ")],
        *[(query, "korean.md") for query in ("캐시", "배포")],
        ("billing/tax_rules.py", "path.md"),
        ("--force", "flag.md"),
        ("2.14.1", "version.md"),
        ("left-pad", "package.md"),
        *[(query, "snake.md") for query in ("max_retry_count", "MAX_RETRY_COUNT", "maxRetryCount")],
        *[(query, "camel.md") for query in ("getUserProfile", "user profile", "github")],
        ("C++", "cpp.md"),
        *[(query, "accents.md") for query in ("cafe", "strasse")],
    ],
)
def test_keywords_find_what_programmers_type(keywords, query, expected):
    assert keywords.words(query)[0] == expected


@given(st.text() | st.lists(st.sampled_from([*"\"*():^-+/\\'\0 ", "AND", "NEAR", "OR", "tax", "\ud800"])).map("".join))
def test_no_query_is_a_syntax_error(keywords, query):
    assert isinstance(keywords.hits(query), list)


def test_a_huge_paste_is_searched(samples):
    assert "use-pnpm.md" in samples.found("lorem ipsum dolor " * 60_000 + " pnpm workspaces lockfile")


@pytest.mark.parametrize("mode", ["hybrid", "rrf", "semantic", "keyword"])
def test_every_mode_finds_the_note_and_explains_its_score(samples, mode):
    hits = samples.hits("upload test fails at random", mode=mode, explain=True)
    assert Path(hits[0]["path"]).name == "flaky-upload-test.md"
    assert [hit["score"] for hit in hits] == sorted((hit["score"] for hit in hits), reverse=True)
    assert len({hit["id"] for hit in hits}) == len(hits)
    for hit in hits:
        assert sum(signal["adds"] for signal in hit["explain"].values()) == pytest.approx(hit["score"], abs=1e-3)


def test_meaning_finds_what_keywords_miss(samples):
    query = "https expired because auto-renewing broke"
    assert samples.found("duplicate receipts mailed to buyers", mode="semantic")[0] == "payment-webhooks-repeat.md"
    assert samples.words("duplicate receipts mailed to buyers") == []
    assert samples.found(query)[0] == "certificates-renew-by-dns.md"


def test_a_hit_points_at_its_passage(samples):
    hit = samples.hits("unaccent extension superuser")[0]
    assert (hit["kind"], hit["source"], hit["project"]) == ("note", "claude-code", samples.slug("shop"))
    assert hit["modified"] == "2026-12-01T09:30:00Z"
    assert "unaccent" in [hit["snippet"][start:end] for start, end in hit["highlights"]]
    assert "unaccent" in Path(hit["path"]).read_text().splitlines()[hit["line"] - 1]
    assert samples.call("show", id=hit["id"])["content"] == Path(hit["path"]).read_text()


def test_filters_restrict(samples):
    infra = samples.slug("infra")
    for project in (infra, "infra", str(samples.workdir("infra")), str(samples.memory("infra"))):
        assert {hit["project"] for hit in samples.hits("database", project=project)} == {infra}
    assert {hit["project"] for hit in samples.hits("database", inside="infra", project=".")} == {infra}
    assert samples.hits("database", kind="skill") == samples.hits("database", source="auto-memory") == []
    assert "staging-database-access.md" in samples.found("staging", since="2026-08-01")
    assert "staging-database-access.md" not in samples.found("staging", since="2026-09-01")
    assert "No memory belongs" in samples.call("search", query="database", project="nowhere")["notices"][0]
    with pytest.raises(BadRequest, match="2026-03-31"):
        samples.hits("database", since="01/02/2026")
    with pytest.raises(NotFound):
        samples.call("show", id="n000000000000")


def test_dates_are_read_as_people_type_them(home):
    os.utime(
        home.write("old.md", note("Deploy with the blue script.")), (day := datetime(2020, 3, 15, 12).timestamp(), day)
    )
    home.write("new.md", note("Deploy from the green branch."))
    home.settle()
    for since in ("Yesterday", "last week", "3 months ago", "1y", "2020/03/16", "2020-04"):
        assert home.words("deploy", since=since) == ["new.md"], since
    assert home.words("deploy", since="2020-03", until="2020-03") == ["old.md"]
    assert len(home.words("deploy", until="today")) == 2


def test_the_current_project_is_preferred(home):
    home.write("a.md", note("Deploy with the blue script."), project="one")
    home.write("b.md", note("Deploy with the green script."), project="two")
    home.settle()
    assert home.found("how to deploy", inside="one") == ["a.md", "b.md"]
    assert home.found("how to deploy", inside="two") == ["b.md", "a.md"]


def test_the_end_of_one_huge_paragraph_is_found_by_paraphrase(home):
    rng = random.Random(3)
    words = "order invoice table column report queue worker page button cache is has the and with for".split()  # noqa: SIM905
    filler = " ".join(" ".join(rng.choices(words, k=12)).capitalize() + "." for _ in range(300))
    home.copy_samples()
    home.write("long.md", note(f"{filler} The office cat must be fed tuna every morning before eight."))
    home.settle()
    assert home.found("who gives the kitten its breakfast", mode="semantic")[0] == "long.md"


def test_hnswlib_ranks_as_the_exact_scan_does_and_its_file_is_rebuildable(home, samples):
    def ranking(of):
        return [of.found(query, limit=5) for query in ("slow image builds", "giving money back", "weekend releases")]

    home.copy_samples()
    home.configure('[index]\nvectors = "hnsw"\n')
    assert home.settle()["vectors"]["index"] == "hnsw"
    assert samples.status()["vectors"]["index"] == "exact"
    assert ranking(home) == ranking(samples)

    graph = Path(home.paths.graph)
    for damage in (lambda: None, lambda: graph.write_bytes(bytes(graph.stat().st_size)), graph.unlink):
        home.stop()
        assert graph.stat().st_size
        damage()
        assert home.embedded() == 0
        assert ranking(home) == ranking(samples)

    (home.memory("infra") / "no-friday-deploys.md").unlink()
    home.settle()
    assert "no-friday-deploys.md" not in home.found("weekend releases", mode="semantic")
    home.configure('[index]\nvectors = "exact"\n')
    assert home.settle()["vectors"]["index"] == "exact"


def test_list_is_newest_first_and_pages(samples):
    everything = samples.call("list", limit=1000)
    times = [memory["modified"] for memory in everything["memories"]]
    assert times == sorted(times, reverse=True)
    assert len(times) == everything["total"] == samples.status()["entries"]["note"]
    assert samples.call("list", limit=2, offset=3)["memories"] == everything["memories"][3:5]
    assert samples.call("list", since="2999-01-01")["total"] == 0
