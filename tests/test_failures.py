"""Which lines of a command's output report an error."""

from bridged.cues.failures import error_head, error_lines

LOCKED = (
    'Traceback (most recent call last):\n  File "a.py", line 3\n    run()\npsycopg.errors.LockNotAvailable: timeout'
)


def test_error_lines_of_tracebacks_and_compilers():
    assert error_lines(LOCKED + "\nbye")[1:] == ["psycopg.errors.LockNotAvailable: timeout"]
    assert error_lines("x.go:12:3: undefined: foo\nx.c:1:1: warning: unused") == ["x.go:12:3: undefined: foo"]
    assert error_head("one\ntwo\nthree\nerror: no") == "one\ntwo\nerror: no"
