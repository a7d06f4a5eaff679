import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridged.index.document import parse_note
from bridged.markdown.frontmatter import read_frontmatter
from bridged.markdown.links import links_in
from bridged.text.chunks import MAX_TOKENS, cut
from bridged.text.snippets import needles, snippet
from bridged.text.terms import index_terms, query_terms
from bridged.text.wording import hold_most_of, phrases, sample

PIECES = [
    "---\n",
    "name: ",
    "metadata:\n  ",
    "# ",
    "```\n",
    "\n",
    "\n\n",
    "- ",
    "word ",
    "語",
    "'",
    '"',
    "[",
    "{",
    ". ",
]
markdown = st.lists(st.sampled_from([*PIECES, "&a ", "*a ", ": ", "word " * 60]) | st.text(max_size=8)).map("".join)


def prose(rng, words):
    return " ".join("".join(rng.choices("abcdefghij", k=rng.randint(2, 6))) for _ in range(words)).capitalize() + "."


@pytest.mark.parametrize(
    ("frontmatter", "description", "fault"),
    [
        ('name: a\ndescription: "Use it"\nmetadata:\n  type: feedback', "Use it", False),
        ("name: a\ndescription: Use it\ntype: feedback", "Use it", False),
        ("name: a\ndescription: Fix: see `x` and PR #12\ntype: feedback", "Fix: see `x` and PR #12", True),
        ("name: a\ndescription: Landed in PR #12 today\ntype: feedback", "Landed in PR #12 today", False),
        ("name: a\nnote: 日本😀\ndescription: 直した😀 in PR #12\ntype: feedback", "直した😀 in PR #12", False),
        ("name: a\ndescription: >\n  Two\n  lines\nmetadata: {type: feedback}", "Two lines", False),
        ("name: a\ndescription: [WIP] one\n  two\nmetadata:\n\ttype: feedback", "[WIP] one two", True),
        ('name: ""\ndescription: 2026-01-01\nmetadata:\n  title: a\n  type: feedback', "2026-01-01", False),
        ("Name: a\ndescription: null\ntype: feedback\nmetadata:\n  type: user", "", False),
        ("name: a\ndescription: [one, two]\ntype: Feedback", "one, two", False),
        ("name: a\ntype: feedback\ndescription: x\nbomb: " + "[" * 5000, "x", True),
        ("type: feedback\n---\n---\nname: a\ndescription: hidden", "hidden", True),
    ],
)
def test_frontmatter_is_read_in_every_shape(frontmatter, description, fault):
    text = f"---\n{frontmatter}\n---\nThe body.\n"
    content = parse_note(text)
    assert (content.name, content.description, content.type) == ("a", description, "feedback")
    assert content.body == "The body.\n"
    assert bool(read_frontmatter(text).fault) == fault


def test_unclosed_frontmatter_still_gives_name_and_body():
    content = parse_note("---\nname: a\ndescription: b\n\nThe body.\n")
    assert (content.name, content.description, content.body.strip()) == ("a", "b", "The body.")


def test_prose_between_two_rules_is_not_frontmatter():
    text = "---\nJust a thought.\n---\nAnd another.\n"
    assert parse_note(text).body == text


def test_a_new_modified_time_is_not_new_content():
    first, second = (parse_note(f"---\nname: a\nmodified: 2026-0{month}-01T00:00:00Z\n---\nx") for month in (1, 2))
    assert first.fingerprint == second.fingerprint
    assert second.modified - first.modified == 31 * 86400


@given(markdown)
def test_chunks_cover_the_body_in_order_with_true_line_numbers(text):
    content = parse_note(text)
    spans = cut(text, content.body_start)
    assert "".join("".join(text[span.start : span.end].split()) for span in spans) == "".join(content.body.split())
    assert [span.line for span in spans] == [text.count("\n", 0, span.start) + 1 for span in spans]


def test_a_fence_that_fits_is_not_cut_at_its_blank_lines_or_comments():
    rng = random.Random(1)
    fence = f"```sh\n{prose(rng, 50)}\n\n# a comment\n{prose(rng, 50)}\n```"
    text = f"{prose(rng, 60)}\n\n{fence}\n\n## Next\n\n{prose(rng, 60)}"
    pieces = [text[span.start : span.end] for span in cut(text)]
    assert pieces[1] == fence
    assert pieces[2].startswith("## Next\n\n")


@pytest.mark.parametrize("text", ["word " * 5000, "語" * 5000, "- item\n" * 2000, "x" * 50_000], ids=len)
def test_text_without_paragraphs_is_still_cut_to_size(text):
    assert max(span.end - span.start for span in cut(text)) <= 7 * MAX_TOKENS


@pytest.mark.parametrize("joint", ["\n\n", "\n- ", " "])
def test_an_edit_changes_about_one_chunk(joint):
    rng = random.Random(7)
    changed = []
    for _ in range(30):
        parts = [prose(rng, rng.randint(10, 90)) for _ in range(30)]
        before = joint.join(parts)
        parts[rng.randrange(10)] += " " + prose(rng, 12)
        after = joint.join(parts)
        old, new = ({text[span.start : span.end] for span in cut(text)} for text in (before, after))
        changed.append(len(new - old))
    assert 1 <= sum(changed) / len(changed) < 2


@given(st.text() | markdown)
def test_no_term_holds_fts_syntax(text):
    words, extras = index_terms(text)
    for term in [*words, *extras, *(term.key for term in query_terms(text))]:
        assert term
        assert not set(term) & set('"*():^\0\n')


@given(markdown, st.text(max_size=20) | st.just("word 語"))
def test_highlights_lie_in_order_inside_the_snippet(passage, query):
    shown = snippet(passage, needles(query_terms(query)))
    edges = [edge for span in shown.highlights for edge in span]
    assert edges == sorted(edges)
    assert all(0 <= edge <= len(shown.text) for edge in edges)
    assert 0 <= shown.lines_down <= passage.count("\n")


def test_a_snippet_goes_to_the_matching_words_and_their_line():
    passage = "filler words here\n" * 40 + "the deployments were failing\n" + "more filler\n" * 40
    shown = snippet(passage, needles(query_terms("deployment fails")))
    assert [shown.text[start:end] for start, end in shown.highlights] == ["deployments", "failing"]
    assert shown.lines_down == 40


@pytest.mark.parametrize(
    "code",
    [
        "```\n[[no]]\n```",
        "- item\n  ~~~\n  [[no]]\n  ~~~",
        "1. ```sh\n   [[no]]\n   ```",
        "> ```\n> [[no]]\n> ```",
        "> - ```\n>   [[no]]",
        "- item\n  ```\n  [[no]]\n- the list ends a fence that is left open",
        "````\n```\n[[no]]\n````",
        "```\n```sh\n[[no]]\n```",
    ],
)
def test_a_link_in_a_fence_is_code(code):
    links = links_in(f"[[before]]\n\n{code}\n\n[[after]]")
    assert [(link.target, link.line) for link in links] == [("before", 1), ("after", code.count("\n") + 5)]


def test_paragraphs_are_cut_apart_past_the_lines_that_are_parsed():
    rng = random.Random(2)
    paragraphs = [f"{prose(rng, 25)}\n{prose(rng, 25)}" for _ in range(5)]
    text = "\n" * 30_000 + "\n\n".join(paragraphs)
    assert [text[span.start : span.end] for span in cut(text)] == paragraphs


@pytest.mark.parametrize("text", ["王先生的工资下个月要调整，请不要告诉人事部门。", "Fire Bob Tuesday"])
def test_a_copy_with_a_little_added_holds_most_of_a_texts_phrases(text):
    assert hold_most_of(phrases(f"前言 {text}已确认 and more"), sample(text))
    assert not hold_most_of(phrases(text[: len(text) // 2]), sample(text))
