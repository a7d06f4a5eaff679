"""A command line is read as a shell would read it, as far as it can be."""

import shlex
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridged.cues.operands import files_changed, files_read
from bridged.cues.shell import simple_commands

LINES = {
    "": [],
    "A=1 # only a comment": [],
    "cd web && npm i | tail -3; (make || true) &": ["cd web", "npm i", "tail -3", "make", "true"],
    """A=1 B="x y" g"it" 'push'  a\\ b $'c' "é $X" """: ["git push a b c é $X"],
    "sudo -Eu deploy env -i -u X A=1 time -p timeout -s KILL 5m /bin/rm -rf x": ["rm -rf x"],
    "env | sort; sudo -i; command -v npm; arch": ["env", "sort", "sudo -i", "command -v npm", "arch"],
    "git pu\\\nsh \\\r\n  -f": ["git push -f"],
    "a && b >out 2>&1 c": ["a", "b c > out 2>&1"],
    ">> log echo hi; > empty; x 2>&-": ["echo hi >> log", "> empty", "x 2>&-"],
    "{ a; b; } > out": ["> out", "a", "b"],
    "psql <<< 'drop table x' > out": ["psql <<< drop table x > out"],
    "echo 'npm i; $(a)' \"b && $(c 1)\" `d` <(e)": ["echo npm i; $(a) b && $(c 1) `d` <(e)", "c 1", "e", "d"],
    "echo `a` `b`": ["echo `a` `b`", "a", "b"],
    "bash -euo pipefail -c 'a; sh -lc \"b 1\"'": ['bash -euo pipefail -c a; sh -lc "b 1"', "a", "sh -lc b 1", "b 1"],
    "bash build.sh -c 'npm i'": ["bash build.sh -c npm i"],
    "eval 'a 1'; sh <<< 'b 2'": ["eval a 1", "a 1", "sh <<< b 2", "b 2"],
    "for f in *; do if ! a $f; then b; fi; done": ["a $f", "b"],
    "case $x in a) b;; *) c;; esac; f() { d; }": ["b", "c", "d"],
    'export A="1 2" B=$(c); X=$(d)': ["export A=1 2 B=$(c)", "c", "d"],
    "a | b\nc | d | e\nf 2>&1": ["a", "b", "c", "d", "e", "f 2>&1"],
    "time (a; b)": ["time", "a", "b"],
    "rm *.pyc(N) ${(f)x}; a": ["rm *.pyc(N) ${(f)x}", "a"],
    "ls *.(ts|js) $[1<<2]\ntime { a; }": ["ls *.(ts|js) $[1<<2]", "a", "}"],
    "a # it's <<END\nb": ["a", "b"],
    "a 'open; b": ["a open; b"],
    'a "open; b': ["a open; b"],
    # Here-documents
    "cat <<'END' > f\nnpm i\n$(a)\nEND\nls": ["cat << END > f", "ls"],
    "cat <<END && git push\nnpm i $(a) `b`\nEND": ["cat << END", "git push", "a", "b"],
    "cat <<END | sh -s\nnpm i\nEND": ["cat << END", "sh -s", "npm i"],
    "python3 - <<'PY' 2>&1 | tail\nit's (\nPY\na": ["python3 - << PY 2>&1", "tail", "a"],
    "cat <<X > f; a\nb\nX": ["cat << X > f", "a"],
    "cat <<END\n  END\nb\nEND \nENDING\nc\nEND\na": ["cat << END", "a"],
    "cat <<-END\n END\nb\n\tEND\na": ["cat << END", "a"],
    'a <<A; b << "B 2"\nx\nA\ny\nB 2\nc': ["a << A", "b << B 2", "c"],
    "cat <<END\nnever ends": ["cat << END"],
    "a \"$(cat <<'E'\nit's ) \"\nE\n)\" && b": ["a $(cat <<'E'\nit's ) \"\nE\n)", "cat << E", "b"],
    "echo $((1 << 2)) '<<a' \"<<b\"\nc": ["echo $((1 << 2)) <<a <<b", "c"],
    "bash <<'END'\na 1\nEND\nbash run.sh <<END\nb\nEND": ["bash << END", "a 1", "bash run.sh << END"],
}
UNREADABLE = ["for x (a b) c", "a &!", "if a; then", "a=(1", "a ) b", "[[ -f", "a >", "{ a", "a ;; b", "a =(b)", "fi"]


def read(line):
    return [" ".join(sum(command.redirections, command.words)) for command in simple_commands(line)]


@pytest.mark.parametrize("line", LINES)
def test_a_line_gives_its_simple_commands(line):
    assert read(line) == LINES[line]


@pytest.mark.parametrize("part", UNREADABLE)
@pytest.mark.parametrize("joint", ["\n", "; ", " && "])
def test_the_rest_is_read_around_a_part_that_cannot_be(part, joint):
    found = read(joint.join(("first 1", part, "last 'x; quoted'")))
    assert (found[0], found[-1], "quoted" in found) == ("first 1", "last x; quoted", False)


@pytest.mark.parametrize("rest", ["a=(" * 20_000, "a " * 500_000, "sudo " * 20_000, "eval " * 5000], ids=len)
def test_the_start_of_a_huge_line_is_read(rest):
    assert read(f"first 1; {rest}")[0] == "first 1"


def test_a_huge_here_document_hides_nothing():
    assert read("cat <<END\n" + "some text\n" * 20_000 + "END\nlast")[-1] == "last"


def test_what_would_crash_the_grammar_never_reaches_it():
    for length in range(1000, 1030):
        assert read(f"cat <<{'E' * length}\nx\n{'E' * length}\nlast")[1:] == ["last"]
    assert read("echo {\U0010fffd") == ["echo {\U0010fffd"]


@given(st.lists(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\r")), max_size=4), max_size=4))
def test_quoted_text_is_a_word_and_never_a_command(arguments):
    commands = [("run", *words) for words in arguments]
    assert [command.words for command in simple_commands(" && ".join(map(shlex.join, commands)))] == commands


@given(st.lists(st.sampled_from([*"a \n'\"`\\|&;(){}<>#=$é\0\ud800", "$(", "<<E", "\nE\n", "sh -c ", "sudo ", "2>&"])))
def test_a_command_is_read_whatever_follows_it(pieces):
    line = "first 1;\n" + "".join(pieces)
    assert read(line)[0] == "first 1"
    assert all([*files_read(line), *files_changed(line)])


def test_threads_do_not_disturb_each_other():
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(read, [*LINES] * 20)) == list(LINES.values()) * 20


@pytest.mark.parametrize(
    ("line", "printed", "changed"),
    [
        ("cat Makefile 'a b.txt' - | head -n 5 2>/dev/null", ["Makefile", "a b.txt"], []),
        ("sudo /bin/cat < a >> b 2> c; tail -f ~/d", ["a", "~/d"], ["b", "c"]),
        ("sed -n 1,5p a; sed -e s/x/y/ -e p b", ["a", "b"], []),
        ("sed -i s/x/y/ a; sed -i '' -e p b; sed -Ei.bak p c; perl -pi -e s/x/y/ d", [], ["a", "b", "c", "d"]),
        ("cat > a <<END\ncat b > c\nEND", [], ["a"]),
        ("x | tee -a a; touch b; rm -rf c; mv d e; cp f g; git mv h i", [], [*"abcdeghi"]),
        ("(cd web && cat a); cat b; cd api; echo > ../c; cd /etc; cat d", ["web/a", "b", "/etc/d"], ["c"]),
        ("find . -exec sed -i p {} + -exec cp {} a ';'", [], ["a"]),
        ('cat "$F"; grep ">" a; echo cat b; ls 2>&1; cd $DIR; cat c', [], []),
    ],
)
def test_a_line_gives_the_files_that_it_reads_and_changes(line, printed, changed):
    assert (files_read(line), files_changed(line)) == (printed, changed)
