"""The viewer and the snippets show what the file says."""

import html
import random
import re
import runpy

import pytest
from markdown_it import MarkdownIt
from scratch import REPOSITORY

from bridged.index.document import Document, parse_note
from bridged.text.snippets import snippet
from bridged.ui.answers import side_by_side
from bridged.ui.markup import memory_html, to_html

lost_in_page = runpy.run_path(str(REPOSITORY / "benchmarks" / "fidelity.py"))["lost_in_page"]

CODE = [
    r"cli/__init__.py",
    r"__init__",
    r"__main__",
    r"_private",
    r"class_",
    r"_x_",
    r"audit-*/check-*",
    r"C:\temp\*.log",
    r"\\server\share",
    r"handlers[name](event)",
    r"2**10",
    r"f(**kwargs)",
    r"**kwargs",
    r"*args",
    r"[[:space:]]*",
    r"a*b*c",
    r"src/**/*.py",
    r"**/*.ts",
    r"src/**",
    r"*.log",
    r"*_test.go",
    r"test_*",
    r"&amp;",
    r"&copy;",
    r"&copy",
    r"&#35;",
    r"?a=1&lt=2",
    r"~/notes",
    r"~5",
    r"a~~b~~c",
    r"<name>",
    r"<user@host>",
    r"<image:tag>",
    r"</div>",
    r"\[x\]",
    r"\.",
    r"\*",
    r"\_",
    r"\\",
    r"^\d+\.\d*$",
    r"(.*)",
    r".*",
    r'"*test*"',
    r"rows[0][1](x)",
    r"[x](/etc/x)",
    r"[gone](gone.md)",
    r"[[gone|alias]]",
    r"list[[1]]",
    r"![chart](img/a_b.png)",
    r"[a](<b)",
    r"[x][y]",
    r"****",
    r"$*",
    r"#88",
    r"C#",
]
FORMATTED = ["**bold words**", "*stressed*", "`a | *b*`", "~~struck out~~", "***both***", "**Why:**"]


def text_of(page):
    return html.unescape(re.sub(r"<[^>]*>", "", page)).strip()


@pytest.mark.parametrize(
    "text",
    [
        *(f"Run {code} and then {code} again" for code in CODE),
        "[TODO]: rotate",
        "Host: a\nPort: 1\n  User: c",
        "find . -name *test* -print",
        "ends in a backslash \\\nnext",
        r"echo \`date\`",
        ">=3.11 is needed",
        ">>> print(1)",
        "* * * * * backup.sh",
        "* * * * *",
        "* 5 * * 1 backup.sh",
        "+ added",
        "007) Bond",
        "x = f(y)\n~~~~^^^\nError",
        "#",
        "a\n=\nb\n--",
        '[site](https://example.com "its title")',
        "[](https://example.com/a)",
        "<https://example.com/a%20b>",
    ],
)
def test_every_character_is_shown(text):
    assert text_of(to_html(text)) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("**Why:** *this*, ~~not that~~", "<strong>Why:</strong> <em>this</em>, <s>not that</s>"),
        ("**a**/**b** (**`c`**)", "<strong>a</strong>/<strong>b</strong> (<strong><code>c</code></strong>)"),
        ("**edit cli/__init__.py *now***", "<strong>edit cli/__init__.py <em>now</em></strong>"),
        ("_Last checked in May._", "<em>Last checked in May.</em>"),
        ("これは**重要**です", "<strong>重要</strong>"),
        ("## Notes on C #", "<h2>Notes on C #</h2>"),
        ("Title\n=====", "<h1>Title</h1>"),
        ("port: 1\n---", "<p>port: 1</p>\n<hr>"),
        ("a: 1\nb: 2", "a: 1<br>\nb: 2"),
        ("3. a\n7. b", '<li value="3">a</li>\n<li value="7">b</li>'),
        ("> a\n>=3", "a<br>\n&gt;=3"),
        (r"`F \`json\`` on `R`", r"<code>F \`json\`</code> on <code>R</code>"),
        ("a | b\n-|-\n`x | y` | z", "<td><code>x | y</code></td>\n<td>z</td>"),
        ("a | b\n-|-\n| x | ls | wc \\| y |", "<td>x</td>\n<td>ls | wc \\| y</td>"),
        ("```rm -rf x\ny\n```", "rm -rf x\n</span><code>y\n</code>"),
        ("[the *site*](https://example.com)", 'rel="noopener noreferrer">the <em>site</em></a>'),
    ],
)
def test_what_is_plainly_markup_is_formatted(text, expected):
    assert expected in to_html(text)


def random_note(chance):
    def words():
        return " ".join(["so", *chance.choices([*CODE, *FORMATTED, "word", "word"], k=chance.randint(1, 6))])

    shapes = (
        "{}\n{}",
        "## {}",
        "- {}\n  - {}",
        "3. {}\n7. {}",
        "> {}",
        "| a | b |\n|---|---|\n| {} | {} |",
        "```\n{}\n```",
    )
    return "\n\n".join(shape.format(words(), words()) for shape in chance.choices(shapes, k=4))


@pytest.mark.parametrize("seed", range(4))
def test_code_survives_in_any_company(seed):
    chance = random.Random(seed)
    for _ in range(150):
        note = random_note(chance)
        shown = text_of(to_html(note))
        rest = iter(shown.split())
        assert all(word in rest for word in note.split() if word in CODE), note


def test_the_corpus_check_fails_on_plain_commonmark():
    plain = MarkdownIt("commonmark", {"html": False}).enable("table")
    for text in ("cli/__init__.py", "audit-*/check-*", r"C:\temp\*.log", "h[name](e)", "[TODO]: rotate", "3. a\n7. b"):
        assert lost_in_page(text, plain.render(text))
        assert not lost_in_page(text, to_html(text))


@pytest.mark.parametrize("code", ["2**10", "f(**kwargs)", "[[:space:]]*", "rm -rf build # old"])
def test_a_snippet_keeps_code_and_its_highlight_at_any_depth(code):
    for filler in range(0, 120, 3):
        shown = snippet(f"{'word ' * filler}\n```\n{code} zebra\n```", ["zebra"])
        assert f"{code} zebra" in shown.text
        assert [shown.text[start:end] for start, end in shown.highlights] == ["zebra"]


def test_a_word_is_highlighted_behind_longer_words_that_hold_it():
    assert snippet("worktree " * 6 + "tree", ["tree"]).highlights == [(54, 58)]


@pytest.mark.parametrize(
    ("heading", "title"), [("On C#", "On C#"), ("#88 broke", "#88 broke"), ("Closed ##", "Closed")]
)
def test_a_title_keeps_its_hashes(heading, title):
    assert Document("a", "note", "file", None, parse_note(f"# {heading}\n"), 0, "/a.md").title == title


@pytest.mark.parametrize(
    ("written", "read"), [(r"In C:\temp\new", r"In C:\temp\new"), (r"\bx\b", r"\bx\b"), (r"\"C:\\bin\"", r'"C:\bin"')]
)
def test_a_quoted_description_keeps_its_backslashes(written, read):
    assert parse_note(f'---\ndescription: "{written}"\n---\n').description == read


def test_blocks_know_their_lines_in_the_file():
    page = memory_html({"path": "/a.md", "content": "---\nname: a\nport: 1\n---\n\n# H\n- a\n- b\n\n```\nx\n```\n"})
    found = [(tag, int(a), int(b)) for tag, a, b in re.findall(r'<(\w+)[^>]* data-line="(\d+)" data-end="(\d+)"', page)]
    assert found == [("span", 3, 3), ("h1", 6, 6), ("ul", 7, 8), ("li", 7, 7), ("li", 8, 8), ("pre", 10, 12)]


def test_broken_frontmatter_is_shown_as_it_is_written():
    page = memory_html({"path": "/a.md", "content": "---\nname: a\ndescription: b: c\n---\nText"})
    assert '<span data-line="3" data-end="3">description: b: c</span>' in page


def test_deep_nesting_loses_nothing():
    assert "bottom" in to_html("".join(f"{'  ' * depth}- a\n" for depth in range(60)) + "  " * 60 + "- bottom")
    assert "bottom" in to_html("> " * 200 + "bottom")


@pytest.mark.parametrize("piece", ["a line\n", "[a](", "> a\nb\n"])
def test_a_huge_note_is_shown_whole_with_its_lines(piece):
    text = piece * (2_000_000 // len(piece)) + "<end>"
    page = to_html(text, first_line=1)
    assert text_of(page[-200:]).endswith("<end>")
    assert page.count("a") >= text.count("a")
    assert f'data-end="{text.count(chr(10)) + 1}"' in page


def test_notes_that_differ_only_in_description_or_facts_show_it():
    def show(_, id):
        content = f"---\ndescription: Use port {id}\nhost: db{id}\n---\nThe same."
        return {"path": f"/{id}.md", "modified": id, "description": f"Use port {id}", "content": content}

    sides = side_by_side(show, 2, 1)["sides"]
    differing = [(side["path"], [text.strip() for text, differs in side["pieces"] if differs]) for side in sides]
    assert differing == [("/1.md", ["1", "db1"]), ("/2.md", ["2", "db2"])]
