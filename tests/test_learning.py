"""Fixes that consolidation learns from conversations, through a real daemon and the real hook."""

import pytest
from conversation import Conversation
from scratch import note, wait_until
from transcripts import Transcript

from bridged.agents.step import Step
from bridged.text.error_signs import sign_of
from bridged.text.failures import error_head, error_lines
from bridged.text.hazards import is_hazardous
from bridged.upkeep.fixes import fixes_in

NO_PYTEST = "/bin/bash: line 1: pytest: command not found"
REFUSED = "Error: connect ECONNREFUSED 127.0.0.1:5432"
LOCKED = (
    'Traceback (most recent call last):\n  File "a.py", line 3\n    run()\npsycopg.errors.LockNotAvailable: timeout'
)
EDIT = None


def mended(home, project="shop", fix="uv run pytest tests/", **options):
    story = Transcript(home, project, **options).prompt("Run the quokka tests")
    return story.failed("pytest tests/", NO_PYTEST, 127).ran("ls -a", ".venv").ran(fix, "3 passed")


def learn(home, inside="shop", **args):
    home.start()
    return home.call("consolidate", inside, **args)


def validations(home, id):
    return home.call("show", id=id)["feedback"]["validations"]


def learned_from(*calls):
    """Each call is a command that worked, a command with its error, or an edit."""
    steps = []
    for number, call in enumerate(calls):
        command, error = call if isinstance(call, tuple) else (call, "")
        steps.append(Step("command" if command else "edit", command or "app.py", str(number)))
        steps += [Step("error" if error else "result", error, str(number))] * bool(command)
    return [list(fix.commands) for fix in fixes_in(steps)]


@pytest.mark.parametrize(
    ("failed", "error", "fix"),
    [
        ("pytest", NO_PYTEST, ["python -m pytest"]),
        ("pytest -x", NO_PYTEST, [".venv/bin/pytest -x"]),
        ("pytest", NO_PYTEST, ["make test"]),
        ("pytest", NO_PYTEST, ["pip install pytest", "pytest"]),
        ("python run.py", "zsh: command not found: python", ["python3 run.py"]),
        ("docker-compose up -d", "sh: 1: docker-compose: not found", ["docker compose up -d"]),
        ("npm install", 'npm error Unsupported URL Type "workspace:"', ["pnpm install"]),
        ("npm test", REFUSED, ["docker compose up -d db", "npm test"]),
        ("npm test", REFUSED, ["docker compose up -d db && npm test"]),
        ("npm run build", "FATAL ERROR: heap out of memory", ["NODE_OPTIONS=--max-old-space-size=4096 npm run build"]),
        ("pip install psycopg2", "Error: pg_config executable not found.", ["pip install psycopg2-binary"]),
        ("go test ./...", "db_test.go:12:3: undefined: openDb", ["go test -tags=integration ./..."]),
        ("git push", "fatal: The current branch x has no upstream branch.", ["git push -u origin x"]),
        ("alembic upgrade head", LOCKED, ["PGOPTIONS='-c lock_timeout=0' alembic upgrade head"]),
        ("pip install requests", "error: externally-managed-environment", ["uv add requests"]),
        ("pip install x[dev]", "zsh: no matches found: x[dev]", ["pip install 'x[dev]'"]),
        ("grep -P 'a+' log", "grep: invalid option -- P", ["grep -E 'a+' log"]),
        ("terraform plan", "Error: Inconsistent dependency lock file", ["terraform init -upgrade", "terraform plan"]),
    ],
)
def test_a_different_command_that_did_the_job_is_a_fix(failed, error, fix):
    assert learned_from((failed, error), "which pytest", "pip show pytest", "git status", *fix) == [fix]


@pytest.mark.parametrize(
    "calls",
    [
        [("pytest", "E   assert 1 == 2"), EDIT, "pytest -q"],
        [("pytest", "ImportError: no cart"), "sed -i s/a/b/ cart.py", "uv run pytest"],
        [("pytest", "E   assert 1 == 2"), "pytest tests/test_other.py"],
        [("pytest", "ImportError: no cart"), "pytest -k tax"],
        [("npm test", REFUSED), "npm test"],
        [("npm run test", REFUSED), "npm run test:unit"],
        [("pytest", "ImportError: no cart"), "pytest --maxfail=1 tests/test_tax.py"],
        [("npm test", 'npm error Missing script: "test"'), "cd web && npm test -- --run"],
        [("gh pr view 3", "GraphQL: Could not resolve to a PullRequest"), "gh pr view 4 --json title"],
        [("npm install", "no, we don't use npm here"), "pnpm install"],
        [("npm test", REFUSED), "npm run lint", "git commit -m wip"],
        [("npm test", "npm error enoent ENOENT: no such file, open package.json"), "cd web && npm test"],
        [("npm test", "npm error enoent ENOENT: no such file, open package.json"), "npm --prefix web test"],
        [("./gradlew test", "bash: ./gradlew: No such file or directory"), "../gradlew test"],
        [("ruff check a/b.py", "E902 No such file or directory"), "ruff check /code/a/b.py"],
        [("cat a.txt", "cat: a.txt: No such file or directory"), "cat b.txt"],
        [("npm test", REFUSED), "rm -rf node_modules", "npm install", "npm test"],
        [("pytest", NO_PYTEST), "python -m pytest --version"],
    ],
)
def test_what_teaches_nothing(calls):
    assert learned_from(*calls) == []


HAZARDS = """
git commit --no-verify -m x; git commit -nm x; HUSKY=0 git commit; SKIP=ruff git commit; curl -sk https://a.test
git -c core.hooksPath=/dev/null commit; npm i --legacy-peer-deps; mvn install -DskipTests; make test || true
pip install --break-system-packages x; NODE_TLS_REJECT_UNAUTHORIZED=0 npm i; gh pr merge --admin; jest -u
sudo make install; /usr/bin/doas make; su -c make; chmod -R 777 .; docker run --privileged x; docker exec -u root x
git push -f; git push origin +main; git push --force-with-lease; git reset --hard; git clean -fd; git checkout -- .
git branch -D x; rm -r build; find . -delete; docker compose down -v; psql -c 'DROP TABLE a'; rails db:reset
ssh box 'sudo make'; kill -9 12; terraform destroy; redis-cli FLUSHALL; kubectl delete pod x; git stash drop
"""


def test_no_kind_of_hazard_is_suggested():
    lines = HAZARDS.strip().replace("\n", "; ").split("; ")
    assert [line for line in lines if not is_hazardous(line)] == []
    assert learned_from(("make install", "cp: /usr/bin/x: Permission denied"), "sudo make install") == []
    harmless = ("docker compose -f ci.yml run --rm app make", "chmod +x run.sh", "git push -u origin x")
    assert not any(map(is_hazardous, harmless))


def test_error_lines_of_tracebacks_and_compilers():
    assert error_lines(LOCKED + "\nbye")[1:] == ["psycopg.errors.LockNotAvailable: timeout"]
    assert error_lines("x.go:12:3: undefined: foo\nx.c:1:1: warning: unused") == ["x.go:12:3: undefined: foo"]
    assert error_head("one\ntwo\nthree\nerror: no") == "one\ntwo\nerror: no"


def test_an_error_is_the_same_in_another_shell_but_not_on_another_port():
    assert sign_of(NO_PYTEST) == sign_of("zsh:1: command not found: pytest")
    assert sign_of(REFUSED) != sign_of(REFUSED.replace("5432", "6379"))


def test_a_fix_comes_with_its_error_and_with_nothing_else(home):
    secret = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    story = mended(home, fix=f"GH_TOKEN={secret} uv run pytest tests/")
    story.rejected("npm install", "no, that does not work here").ran("pnpm install")
    dry = learn(home, dry_run=True)
    assert "pytest: command not found" in dry["changes"][0]["title"]
    assert home.call("list")["total"] == 0
    [change] = learn(home)["changes"]
    shown = home.call("show", id=change["id"])
    assert shown["fields"]["sessionId"] == story.session
    assert secret not in str(shown)
    assert "quokka" not in str(shown)
    for args in (["list"], ["search", "pytest"], ["show", shown["id"]], ["history"], ["lessons", NO_PYTEST]):
        assert "Learned f" in home.run(*args).stdout

    story.path.unlink()
    assert learn(home)["changes"] == []
    heard = Conversation(home).failed("pytest -x", "zsh: command not found: pytest").context
    assert "uv run pytest" in heard
    assert "a guess that bridged learned" in heard
    assert "uv run pytest" in Conversation(home).ran("pytest 2>&1 | tail", NO_PYTEST).context
    assert not Conversation(home).failed("ruff", NO_PYTEST.replace("pytest", "ruff"))
    assert not Conversation(home, "blog").failed("pytest", NO_PYTEST)
    assert not Conversation(home).prompt("why is the pytest command not found?")

    home.write("uv.md", note("Keep to the lock file.", avoid_commands='["uv run *"]'))
    home.settle()
    assert "uv run pytest" not in Conversation(home).failed("pytest", NO_PYTEST).context


def test_only_a_new_occasion_is_a_validation(home):
    first = mended(home, ago=9000)
    [change] = learn(home)["changes"]
    first.resumed().prompt("Go on")
    home.stop()
    for file in home.state.glob("conversations.db*"):
        file.unlink()
    assert (learn(home)["changes"], validations(home, change["id"])) == ([], 0)
    Transcript(home).failed("pytest a.py", NO_PYTEST).ran("uv run pytest a.py -q")
    for _ in range(2):
        assert (learn(home)["changes"], validations(home, change["id"])) == ([], 1)

    home.run("export", export := home.folder / "all.jsonl")
    home.stop()
    for file in home.state.glob("memory.db*"):
        file.unlink()
    home.run("restore", export)
    assert (learn(home)["changes"], validations(home, change["id"])) == ([], 1)
    assert home.call("show", id=change["id"])["type"] == "learned"


def test_what_was_undone_or_forgotten_is_not_learned_again(home):
    mended(home, ago=9000)
    home.call("undo", run=learn(home)["run"])
    assert not Conversation(home).failed("pytest", NO_PYTEST)
    mended(home, "blog", ago=8000), mended(home, "wiki", ago=7000)
    assert learn(home)["learned"] == 2
    kept = home.call("remember", "shop", kind="episode", task="Upgrade", reward=1, success=True)["id"]
    assert home.json("forget", "--learned", "--project", home.workdir("blog"))["forgotten"] == 1
    assert home.json("forget", "--learned")["forgotten"] == 2
    for project in ("shop", "blog", "wiki"):
        Transcript(home, project).failed("pytest b.py", "zsh: command not found: pytest").ran("uv run pytest b.py")
    assert learn(home)["changes"] == []
    assert [memory["id"] for memory in home.call("list")["memories"]] == [kept]


def test_cues_walls_and_the_setting_hold(home):
    home.configure('[groups]\nacme = ["~/code/acme"]\n')
    home.write("uv.md", note("Keep to the lock file.", avoid_commands='["uv run *"]'))
    mended(home), mended(home, "acme")
    visitor = Transcript(home, "blog").prompt("Look at the client's tests")
    visitor.cwd = home.workdir("acme")
    visitor.failed("pytest", NO_PYTEST).ran("uv run pytest")
    assert learn(home)["changes"] == []
    assert learn(home, "acme")["learned"] == 1
    assert home.call("forget", "shop", learned=True)["forgotten"] == 0
    home.stop()
    home.configure("[conversations]\nenabled = false\n")
    mended(home, "wiki")
    assert learn(home)["changes"] == []


def test_the_schedule_learns_too(home):
    home.configure("[schedule]\nconsolidate_seconds = 1\n")
    story = mended(home)
    home.start()
    wait_until(lambda: home.call("list")["total"] == 1)
    story.failed("npm test", REFUSED).ran("docker compose up -d db").ran("npm test")
    wait_until(lambda: home.call("import", all_projects=True) and home.call("list")["total"] == 2)
