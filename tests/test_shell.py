"""A command line is read as a shell would read it, or not at all."""

import shlex
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridged.text.shell import MAX_CHARACTERS, simple_commands

LINES = {
    "": [],
    "A=1 # only a comment": [],
    "cd web && npm i | tail -3; (make || true) &": ["cd web", "npm i", "tail -3", "make", "true"],
    """A=1 B="x y" g"it" 'push'  a\\ b $'c' "é $X" """: ["git push a b c é $X"],
    "sudo -Eu deploy env -i -u X A=1 time -p timeout -s KILL 5m /bin/rm -rf x": ["/bin/rm -rf x"],
    "env | sort; sudo -i": ["env", "sort", "sudo -i"],
    "git pu\\\nsh \\\r\n  -f": ["git push -f"],
    "a && b >out 2>&1 c": ["a", "b c > out 2>&1"],
    ">> log echo hi; > empty; x 2>&-": ["echo hi >> log", "> empty", "x 2>&-"],
    "{ a; b; } > out": ["> out", "a", "b"],
    "psql <<< 'drop table x'": ["psql <<< drop table x"],
    "echo 'npm i; $(a)' \"b && $(c 1)\" `d` <(e)": ["echo npm i; $(a) b && $(c 1) `d` <(e)", "c 1", "d", "e"],
    "cat <<'END' > f\nnpm i\n$(a)\nEND\nls": ["cat << END > f", "ls"],
    "cat <<END && git push\nnpm i $(a)\nEND": ["cat << END", "git push", "a"],
    "cat <<END | sh -s\nnpm i\nEND": ["cat << END", "sh -s"],
    "bash -euo pipefail -c 'a; sh -lc \"b 1\"'": ['bash -euo pipefail -c a; sh -lc "b 1"', "a", "sh -lc b 1", "b 1"],
    "bash build.sh -c 'npm i'": ["bash build.sh -c npm i"],
    "for f in *; do if ! a $f; then b; fi; done": ["a $f", "b"],
    'export A="1 2" B=$(c); X=$(d)': ["export A=1 2 B=$(c)", "c", "d"],
    "a | b\nc | d | e\nf 2>&1": ["a", "b", "c", "d", "e", "f 2>&1"],
    "time (a; b)": ["time", "a", "b"],
}


@pytest.mark.parametrize("line", LINES)
def test_a_line_gives_its_simple_commands(line):
    assert [" ".join(words) for words in simple_commands(line)] == LINES[line]


@pytest.mark.parametrize(
    "line",
    ["echo 'open", "a && ", "if a; then", "sh -c 'echo \"open'", "a=(" * 20_000, "a " * MAX_CHARACTERS],
    ids=lambda line: line[:20],
)
def test_a_broken_or_huge_line_is_not_read(line):
    assert simple_commands(line) is None


def test_what_would_crash_the_grammar_never_reaches_it():
    for length in range(1000, 1030):
        assert simple_commands(f"cat <<{'E' * length}\nx\n{'E' * length}") is None
    assert simple_commands("echo {\U0010fffd") == [("echo", "{\U0010fffd")]


@given(st.lists(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\r")), max_size=4), max_size=4))
def test_quoted_text_is_a_word_and_never_a_command(arguments):
    commands = [("run", *words) for words in arguments]
    assert simple_commands(" && ".join(map(shlex.join, commands))) == commands


@given(st.lists(st.sampled_from([*"a \n'\"`\\|&;(){}<>#=$é\0\ud800", "$(", "<<E", "\nE\n", "sh -c ", "sudo ", "2>&"])))
def test_any_line_gives_commands_or_none(pieces):
    assert all(simple_commands("".join(pieces)) or ())


def test_threads_do_not_disturb_each_other():
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(simple_commands, [*LINES] * 20)) == list(map(simple_commands, LINES)) * 20
