"""Frontmatter loses no word, keeps its lists, tells notes apart, and is shown where it is the answer."""

import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp_session import mcp

from bridged.index.document import Document, parse_note
from bridged.markdown.frontmatter import read_frontmatter
from bridged.text.terms import index_terms
from bridged.ui.markup import body_of

BASTION = "Connect through the bastion."


def framed(frontmatter, body="The body."):
    return f"---\n{frontmatter}\n---\n{body}\n"


def document(text, name="a"):
    return Document("n1", "note", "claude-code", "p", parse_note(text), 0, f"/{name}.md", fallback_title=name)


def keywords(text):
    return {word for chunk in document(text).chunks() for word in index_terms(chunk.keywords)[0]}


@pytest.mark.parametrize(
    "description",
    ["!important is banned", "&nbsp must not appear", "*never", "!important", "#1 rule", "> 5 retries", "{{title}}"],
)
def test_a_description_is_what_was_written(description):
    assert parse_note(framed(f"description: {description}")).description == description


@pytest.mark.parametrize(
    "frontmatter",
    [
        "source: PR #88 dingo",
        "tags: #dingo",
        "tags:\n  - #dingo\n  - cat",
        "tags: [cat] # dingo",
        "tags: &dingo\n  - cat",
        "tags: !dingo [cat]",
        "see: *dingo",
        "dingo:",
        "db:\n  dingo: 1",
        "type: dingo",
        "type: user # dingo",
        "modified: by dingo",
        "# dingo",
        "# dingo\nname: a",
        'description: "a" # dingo',
        "description: | # dingo\n  a",
        "name: a\nname: dingo",
        "name: a\ntitle: dingo",
        "description: a\nmetadata:\n  description: dingo",
        "metadata: dingo",
        "name: dingo\n?",
        'city: "\\x64ingo"',
        "name: a\n---\n---\nname: dingo",
        "description: " + "word " * 300 + "dingo",
    ],
    ids=lambda frontmatter: frontmatter[:40],
)
@pytest.mark.parametrize("after", ["", "\nbroken: a: b"], ids=["valid", "invalid"])
def test_no_word_is_lost_to_yaml(frontmatter, after):
    assert "dingo" in keywords(framed(frontmatter + after))


SIGNS = [*"!&*#|>%@`'\"[]{},?-:~\t\u2028😀", ": ", " #", "# ", "- ", " ", "\n", "\n  ", "\n- ", "\n  - ", "\n\n", "!!"]
KEYS = ["\nkey: ", "\ndescription: ", "\nname: ", "\ntype: ", "\nmetadata:\n  ", "\n  tags: "]


@given(st.lists(st.sampled_from([*SIGNS, *KEYS]) | st.none(), max_size=16))
def test_every_word_of_any_frontmatter_is_a_keyword(pieces):
    block = "".join(f"w{at}w" if piece is None else piece for at, piece in enumerate(pieces))
    assert set(re.findall(r"w\d+w", block)) <= set(re.findall(r"w\d+w", " ".join(keywords(framed(f"a: {block}")))))


def test_a_heading_between_two_rules_is_the_title():
    text = "---\n# Release plan\n---\nShip on Monday.\n"
    assert (parse_note(text).body, document(text).title) == (text, "Release plan")


def test_paragraphs_between_two_rules_are_the_body():
    text = "---\nNote: this is a draft\n\nThe first paragraph.\n\nThe second one.\n---\n"
    assert parse_note(text).body == text


@pytest.mark.parametrize(
    ("value", "items"),
    [
        (' ["a, b", c]  # a remark', ["a, b", "c"]),
        ("\n- a, b\n- 'it''s' # a remark", ["a, b", "it's"]),
        (" ship it, land it", ["ship it, land it"]),
        (" *.tf", ["*.tf"]),
        (" *.tf  # a remark", ["*.tf"]),
        (" src/** # a remark", ["src/**"]),
        (" [abc]*.tf", ["[abc]*.tf"]),
        (' [*.tf, src/{a,b}/**, "x, y # z"] # a remark', ["*.tf", "src/{a,b}/**", "x, y # z"]),
        (" [\n  *.tf,\n  *.[ch],\n ]", ["*.tf", "*.[ch]"]),
        (" [gh pr merge *, !* --help]", ["gh pr merge *", "!* --help"]),
        ("\n  - gh pr merge *\n  - !* --help", ["gh pr merge *", "!* --help"]),
        ('\n  - *.tf # a remark\n  # another\n  - "a\\tb, c"\n  - fix #12', ["*.tf", "a b, c", "fix #12"]),
        ("\n- *.tf\n- git commit -m fix: x", ["*.tf", "git commit -m fix: x"]),
        ("\n  - git commit -m fix: x\n  - [ -f x ]", ["git commit -m fix: x", "[ -f x ]"]),
        (" []", []),
        (" null", []),
        ("", []),
    ],
)
@pytest.mark.parametrize("after", ["", "\nbroken: a: b"], ids=["valid", "invalid"])
@pytest.mark.parametrize("nested", [False, True], ids=["top", "metadata"])
def test_a_list_keeps_its_items(value, items, after, nested):
    lines = f"paths:{value}\ntype: user{after}"
    read = read_frontmatter(framed("metadata:\n  " + lines.replace("\n", "\n  ") if nested else lines))
    assert (list(read.items("paths")), read.value("type")) == (items, "user")


def test_items_come_from_the_top_and_from_metadata():
    assert read_frontmatter(framed("metadata: {paths: [b, a]}\nPaths: a")).items("paths") == ("a", "b")


@pytest.mark.parametrize(
    ("frontmatter", "line"),
    [
        ("name: a\ndescription: Fix: it\ntype: user", 3),
        ('name: "a\ndescription: b\ntype: user', 2),
        ("name: a\ntags: [a, b\ntype: user\nmore: c", 3),
        ("name: a\nmetadata:\n  type: user\n  paths:\n    - a\n    - *.tf\n  more: c", 7),
        ("name: a\nno colon\ntype: user", 3),
        ("name: a\n---\n---\nname: b", 4),
    ],
)
def test_a_fault_has_its_line(frontmatter, line):
    assert read_frontmatter(framed(frontmatter)).fault_line == line
    assert read_frontmatter("\n" + framed(frontmatter)).fault_line == line + 1


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("port: 5432", "port: 6543"),
        ("primary: a\nreplica: b", "primary: b\nreplica: a"),
        ("db: {primary: a}", "db: {replica: a}"),
        ("author:", "director:"),
        ("author:", "author: Austen"),
        ("branch: Main", "branch: main"),
        ('hosts: ["a, b"]', "hosts: [a, b]"),
        ("type: postgres", "type: mysql"),
        ("name: a\n# retired", "name: a"),
    ],
)
def test_notes_that_differ_only_in_frontmatter_are_two_notes(one, other):
    first, second = document(framed(one, BASTION)), document(framed(other, BASTION))
    assert first.wording.loose != second.wording.loose
    assert first.content.fingerprint != second.content.fingerprint


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("name: a\noriginSessionId: 1\nmodified: 2026-01-01", "name: b\nmetadata:\n  node_type: memory\n  type: user"),
        ("port: 1\ntags: [a, b]", 'metadata:\n  tags:\n    - "a"\n    - b\n  port: "1"'),
    ],
)
def test_names_bookkeeping_and_layout_do_not_tell_notes_apart(one, other):
    assert document(framed(one, BASTION), "a").wording == document(framed(other, BASTION), "b").wording


@pytest.mark.parametrize(
    "template",
    [
        framed("tags: book", ""),
        framed("author:", "Say what the book is about."),
        framed("tags: book", "![[Books.base]]"),
        "## Summary\n\n## Quotes\n\n- [ ] \n- **Why:**\n",
    ],
)
def test_blank_notes_from_one_template_are_told_apart_by_name(template):
    assert document(template, "Dune").wording.loose != document(template, "Emma").wording.loose
    assert document(template, "Dune").wording == document(template, "Dune").wording


def test_a_secret_that_only_parsing_shows_is_masked():
    hidden = '"\\x41KIA' + 'Q3EGRZ7XK4TW5MNB"'
    content = parse_note(framed(f"description: {hidden}\nsee: {hidden}\nport: 1"))
    assert "Q3EG" not in f"{content.description} {content.facts}"
    assert content.facts[-1].text == "port: 1"


def test_the_viewer_shows_the_facts():
    assert body_of({"path": "/a.md", "content": framed("name: a\nport: 1")}) == "    port: 1\n\nThe body."


@pytest.fixture(scope="module")
def stocked(module_home):
    home = module_home
    home.copy_samples()
    home.write("billing-db.md", framed("name: billing-db\nhost: billing.internal\nport: 5432", BASTION))
    home.write("reports-db.md", framed("name: reports-db\nhost: reports.internal\nport: 6543", BASTION))
    home.write("currency.md", "---\nDecision: We bill in euros only\n---\n")
    many = "".join(f"gate{number}: closed until further notice\n" for number in range(300))
    home.write("airfield.md", framed(f"{many}zeppelin_mooring: mast nine\nlast: one", "The grass is mown. " * 300))
    home.write("broken.md", framed("name: broken\ntype: user\npaths: *.tf", "Walruses."))
    home.settle()
    return home


@pytest.mark.parametrize(
    ("question", "file", "answer"),
    [
        ("what port does billing-db use?", "billing-db.md", "port: 5432"),
        ("what port does reports-db use?", "reports-db.md", "port: 6543"),
        ("do we bill in euros only? what was the decision?", "currency.md", "Decision: We bill in euros only"),
        ("what is the airfield's zeppelin_mooring mast?", "airfield.md", "zeppelin_mooring: mast nine"),
    ],
)
def test_a_fact_that_answers_is_in_the_snippet_and_the_prompt(stocked, question, file, answer):
    hit = stocked.hits(question)[0]
    assert (Path(hit["path"]).name, hit["also_in"], hit["conflicts_with"]) == (file, [], [])
    assert answer in hit["snippet"]
    start, end = hit["highlights"][0]
    assert hit["snippet"][start:end] in Path(hit["path"]).read_text().splitlines()[hit["line"] - 1]
    assert f"\n> {answer}\n" in stocked.context(question)


def test_mcp_gives_the_facts(stocked):
    with mcp(stocked) as session:
        [result] = session.call("memory_search_unified", query="bill in euros", limit=1)["results"]
    assert result["content"] == "Decision: We bill in euros only"


def test_facts_alone_are_found_by_meaning(stocked):
    hit = stocked.hits("which currency are invoices in", mode="semantic")[0]
    assert hit["snippet"] == "Decision: We bill in euros only"


def test_audit_finds_no_duplicate_and_gives_a_faults_line(stocked):
    findings = [(each["kind"], Path(each["path"]).name, each["line"]) for each in stocked.call("audit")["findings"]]
    assert ("frontmatter", "broken.md", 4) in findings
    assert not [name for kind, name, _ in findings if kind in ("duplicate", "conflict") and "-db" in name]
