"""Cues: how they are read, what they match, and where they are shown and kept."""

import re
import subprocess
import sys
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp_session import mcp
from scratch import note

from bridged.cues.cues import Cues, cues_of_metadata
from bridged.cues.globs import command_glob, path_glob
from bridged.cues.programs import Command
from bridged.cues.shell import simple_commands
from bridged.index.document import Document, parse_note
from bridged.memories.texts import content_of

MERGING = Cues(("ok, ship it",), ("gh pr merge *", "!* --help"), ("*.tf", "src/*.{ts,tsx}"))
TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3


@pytest.mark.parametrize(
    "block",
    [
        'when: ["ok, ship it"]\navoid_commands: ["gh pr merge *", "!* --help"]\npaths: ["*.tf", "src/*.{ts,tsx}"]',
        "when: ok, ship it\navoid_commands: [gh pr merge *, !* --help]\npaths: [*.tf, src/*.{ts,tsx}]",
        "metadata:\n  when:\n    - ok, ship it\n  avoid_commands:\n  - gh pr merge *  # no\n  - !* --help\n"
        "  paths:\n    - *.tf\n    - src/*.{ts,tsx}",
        "When: 'ok, ship it'\navoid-commands: |\n  gh pr merge *\n  !* --help\npaths: *.tf\n"
        "metadata:\n  paths: src/*.{ts,tsx}",
    ],
)
def test_cues_are_read_as_people_type_them_and_are_no_part_of_what_a_note_says(block):
    cued, bare = (parse_note(f"---\nname: a\n{each}\n---\nUse the queue.") for each in (block, ""))
    assert cued.cues == MERGING
    assert not bare.cues
    if "# no" not in block:
        one, other = (Document("n", "note", "claude-code", None, content, 0) for content in (cued, bare))
        assert (cued.facts, cued.fingerprint, one.wording) == ((), bare.fingerprint, other.wording)
        assert "ship it" in one.chunks()[0].keywords


def test_a_stored_memorys_cues_are_not_labels_and_may_be_of_any_type():
    content = content_of("pattern", {"content": "x", "metadata": {"topic": "git", **MERGING.written()}})
    assert (content.cues, content.labels) == (MERGING, "git")
    odd = cues_of_metadata({"when": [404, None, "", {"a": 1}], "paths": None})
    assert (odd.named_by("404"), len(odd.faults())) == ("404", 1)


def test_a_secret_is_masked_even_behind_an_escape():
    assert TOKEN[4:] not in str(parse_note(f'---\nname: a\nwhen: "use \\x67\\x68p\\x5f{TOKEN[4:]}"\n---\n').cues)


@pytest.mark.parametrize(
    ("pattern", "held", "passed"),
    [
        (
            "gh pr merge *",
            ["gh pr merge", "gh pr merge --help; sudo gh pr merge 4"],
            ["gh pr merged", "gh pr merge --help"],
        ),
        (
            "npm install *",
            ["npm -g install x", "npm -w web install", "flock -w 5 /tmp/l npm install", "taskset -c 0 npm install"],
            ["npm -s run install", "npm -g uninstall install", "npm --if-present run install"],
        ),
        ("npm *", ["a && npm i", "sh -c 'npm i'"], ["pnpm i", "echo 'npm i'"]),
        ("pytest", ["CI=1 pytest"], ["pytest -k a"]),
        ("* >.env", ["echo a > .env", "echo a>.env"], ["cat .env"]),
        ('git commit -m "wip*"', ["git commit -m 'wip: a\nb'"], ["git commit -m done"]),
        ("rm a?[b]", ["rm 'a?[b]'"], ["rm axb"]),
        (
            "git push --force *",
            ["git -C web push --force", "git --no-pager -c a=b --git-dir .git push --force x", "git -P push --force"],
            ["git -C push --force", "git --no-pager log push --force", "git -C web push --force --help"],
        ),
        ("kubectl delete *", ["kubectl -n prod --context=a delete pod x"], ["kubectl -n delete get pods"]),
        ("docker compose down -v", ["docker compose -f a.yml down -v"], ["docker compose down"]),
        ("make deploy", ["make -C web deploy", "make deploy 2>&1 > log"], ["make -n deploy", "make --dry-run deploy"]),
        ("rtk bun *", ["cd a && rtk bun test"], ["bun test", "rtk test bun test"]),
        ("sudo pip *", ["A=1 sudo pip install x"], ["pip install x"]),
        ("NODE_ENV=production npm *", ["NODE_ENV=production npm start"], ["npm start"]),
        ("/bin/cat -A*", ["/bin/cat -A a"], ["cat -A a"]),
        ("terraform apply:*", ["terraform apply", "terraform apply -auto-approve"], ["terraform applying"]),
        ("npm run db:*", ["npm run db:drop"], ["npm run dbx"]),
        ("Bash(kubectl delete *)", ["kubectl delete pod x"], ["kubectl get pods"]),
        ("Bash(git push:*)", ["git push", "git push -f"], ["git pull"]),
        ("npm {i,install} *", ["npm i", "npm install x", "npm {i,install}"], ["npm init"]),
        ("find * -exec rm {} *", ["find . -exec rm {} +"], ["find ."]),
        (
            "rm -rf *",
            [r"find . -exec echo {} \; -execdir sudo rm -rf {} +", "find . -ok sh -c 'rm -rf $0' {} ';'"],
            ["find . -name rm -rf", r"find . -exec echo rm -rf {} \;", r"find . -exec rm {} \; -rf"],
        ),
        (
            "make deploy",
            ["flock -n /tmp/l -c 'cd a; make deploy'", "watch -n 5 'make deploy | tail'", "echo make deploy | sudo sh"],
            ["echo make deploy | sh run.sh", "echo make deploy || sh", "echo make deploy > a | sh", "flock l -c make"],
        ),
        ("npm i", ["printf 'cd a\\nnpm i\\n' | bash", "echo -n 'npm i' |\n sh"], ["echo npm i | grep -v npm | sh"]),
        (
            "prisma migrate reset *",
            [
                "npx -y prisma@6 migrate reset",
                "pnpm --filter db exec prisma migrate reset",
                "bunx prisma migrate reset",
            ],
            ["npx -p prisma migrate reset", "npx prisma migrate reset --help", "pnpm run prisma migrate reset"],
        ),
        ("rails db:drop", ["RAILS_ENV=test bundle exec bin/rails db:drop 2>&1"], ["bundle exec echo rails db:drop"]),
        ("pip install *", ["python3 -m pip install x", "uv run --with a pip install x"], ["uv pip install x"]),
        ("pytest *", ["pytest"], ["uv run pytest", "python -m pytest -k a"]),
    ],
)
def test_a_pattern_matches_a_whole_command_and_an_exception_only_its_own(pattern, held, passed):
    cues = Cues(avoid_commands=(pattern, "!* --help"))
    assert [cues.forbids(simple_commands(line)) for line in held + passed] == [pattern] * len(held) + [None] * len(
        passed
    )


@pytest.mark.parametrize(
    "before",
    [
        *("command ", "exec ", "nice -n 5 ", "nohup ", "noglob ", "caffeinate -i -t 60 ", "gtimeout 5 ", "rtk "),
        *("rtk proxy ", "arch -x86_64 ", "stdbuf -o L ", "ls | xargs -n 1 ", "/usr/bin/", "~/bin/", "nohup nice ./"),
    ],
)
def test_a_wrapper_or_a_folder_does_not_hide_the_program(before):
    assert Cues(avoid_commands=("npm install *",)).forbids(simple_commands(f"{before}npm install x"))


def test_an_exception_may_name_the_wrapper_or_the_folder():
    cues = Cues(avoid_commands=("pip *", "!.venv/bin/*", "!nice *"))
    lines = ("/usr/bin/pip list", ".venv/bin/pip list", "nice pip list", "command -v pip")
    assert [cues.forbids(simple_commands(line)) for line in lines] == ["pip *", None, None, None]


@pytest.mark.parametrize(
    ("glob", "covered", "others"),
    [
        ("*.tf", ["a.tf", "x/y/a.tf"], ["a.tfvars", "x/not.tf"]),
        ("src/billing/**", ["src/billing/a/b.py"], ["src/billing2/a.py", "x/src/billing/a.py", "src/billing"]),
        (".rb", ["a.rb", "lib/a.rb", ".rb"], ["a.erb", "rb"]),
        (".{test,spec}.ts", ["src/a.spec.ts"], ["src/a.ts"]),
        ("src/**/.ts", ["src/a.ts"], ["a.ts"]),
        (".env", ["api/.env"], ["prod.env"]),
        ("gen/**.go", ["gen/a.go", "gen/api/v1/a.go"], ["a.go", "gen/a.gold"]),
        ("billing/", ["billing/a", "x/billing/a"], ["billing"]),
        ("./Makefile", ["Makefile", "./Makefile"], ["x/Makefile"]),
        ("/db", ["db/a.sql"], ["x/db/a.sql"]),
        ("src/**/*.{ts,tsx}", ["src/a.ts", "src/x/a.tsx"], ["src/a.js"]),
        ("app/[id]/*.tsx", ["app/[id]/page.tsx"], ["app/x/page.tsx"]),
        ("app/\\[lang\\]/**", ["app/[lang]/page.tsx"], ["app/l/page.tsx"]),
        ("app/\\(shop\\)/[[...slug]]/*.[jt]s", ["app/(shop)/[[...slug]]/a.ts"], ["app/(shop)/a.ts"]),
        ("app\\[id]\\*.tsx", ["app/[id]/page.tsx"], ["app/page.tsx"]),
        ("Edit(./src/**)", ["src/.env", "src/a/b"], ["x/src/a"]),
        ("@src/at.ts", ["src/at.ts", "@src/at.ts"], ["at.ts"]),
        ("*.{css, scss}", ["a.scss"], ["a.less"]),
        ("docs\\café.md", ["docs/cafe\u0301.md"], ["docs/cafe.md"]),
    ],
)
def test_globs_work_as_in_gitignore(glob, covered, others):
    cues = Cues(paths=(glob, "!not.*"))
    assert list(map(cues.covers, covered + others)) == [glob] * len(covered) + [None] * len(others)


@pytest.mark.parametrize(
    ("phrase", "naming", "others"),
    [
        ("ship it", ["Looks good to me. SHIP IT!"], ["ship items", "it will ship", "worship it"]),
        ("don't déployer", ["so DON’T deployer, please"], ["do deployer"]),
        ("deploy", ["Deploy!", "ok, deploy"], ["why did the deploy fail"]),
        ("can you", ["can you?"], ["can you rename this file"]),
        ("выкатывай релиз", ["Всё, ВЫКАТЫВАЙ релиз сейчас"], ["релиз"]),
        ("本番に出して", ["テストが通ったら本番に出してください"], ["本番のログ"]),
        ("部署", ["部署吧"], ["为什么昨天的部署失败了"]),
    ],
)
def test_a_prompt_names_a_phrase_word_for_word(phrase, naming, others):
    assert list(map(Cues((phrase,)).named_by, naming + others)) == [phrase] * len(naming) + [None] * len(others)


def test_a_cue_with_a_fault_is_named_and_does_nothing():
    broad = ("*", "* *", "**", "git *", "git*", "cd *", "ls *", "*e*", "* -*", "*/*")
    several = ("npm *, yarn *", "npm *,yarn *", "npm i,npm ci *", "Bash(npm:*), Bash(yarn:*)", "Bash(a) Bash(b)")
    joined = ("curl * | sh", "curl *|sh", "cd a&&make", "cd a; make", "for f in *")
    foreign = ("^npm", "git push.*--force", "npm (i|ci)", r"npm\s+i", "git push <branch>", "`npm i`", "Read(.env)")
    foreign += ("tofu destroy;", "gem push # never", "vercel .*", "chmod 7[0-7][0-7] *", "pkill -? *", "echo “a”")
    foreign += ("gradle –-offline *", "mysql -p[REDACTED:password] *", "npm install [package]")
    for pattern in (*broad, "Bash(git:*)", *several, *joined, *foreign, '["a *"', "!a", "x" * 201):
        cues, tried = Cues(avoid_commands=(pattern,)), [Command((pattern,)), Command(("git", "status"))]
        assert (len(cues.faults()), cues.forbids(tried)) == (1, None), pattern
    several = ("*.a, *.b", "**/*.a,**/*.b", "*.a *.b", "*.a;*.b", "*.@(a|b)", "Read(a) Edit(b)")
    foreign = ("~/a/**", "../a", "$HOME/a", "${root}/a", "^src/", r".*\.b", "src/<name>/*", "Bash(ls)", "a.b:42")
    foreign += ("./src/...", "src/***/a.b", "file://src/a.b", "- src/**")
    for glob in ("*", "**", "**/*", "*.*", ".", "/", "*/**", *several, *foreign, "{a,b}" * 9):
        assert (len(Cues(paths=(glob,)).faults()), Cues(paths=(glob,)).covers("src/a.b")) == (1, None), glob
    assert Cues(("*", "…")).named_by("*") is None
    rules = ("npm *", "pip *", "docker-compose *", "grep *", "python *", "git push *", "* --force *", "env", "!git *")
    assert Cues(("ship",), rules, ("*.py", "src/**", "[id].tsx", "{a,b}/c")).faults() == []
    rules = ("cut -d, -f1 *", "gh * --json a,b", "go test ./...", "rm -rf .*", "grep 'a|b' *", "kill $(lsof *)")
    assert Cues((), rules, ("routes/$id.tsx", "My Notes/*.md", "a\\,b.csv", "app/(auth)/**")).faults() == []


def test_brackets_may_be_escaped_in_any_kind_of_quotes():
    for glob in (r"app/\[lang\]/**", r'"app/\[lang\]/**"', r'["app/\\[lang\\]/**"]', r"['app/\[lang\]/**']"):
        assert parse_note(f"---\npaths: {glob}\n---\n").cues.covers("app/[lang]/page.tsx"), glob


def test_the_command_line_and_the_hook_start_without_the_matcher():
    check = "import sys, bridged.cli.group, bridged.hook; sys.exit('wcmatch' in sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


@given(
    st.lists(st.text("ab*", min_size=1, max_size=4), min_size=1, max_size=3).map(" ".join), st.text("ab \n", max_size=6)
)
def test_a_command_pattern_means_what_the_plain_expression_does(pattern, filling):
    expression = pattern.removesuffix(" *").replace("*", ".*") + "( .*)?" * pattern.endswith(" *")
    for command in (filling, pattern.replace("*", filling), pattern.replace("*", filling)[:-1], pattern[1:]):
        assert command_glob(pattern)(command) == bool(re.fullmatch(expression, command, re.DOTALL))


@given(
    st.lists(st.sampled_from(["a", "b", "a*", "*b", "?", "**"]), max_size=4),
    st.lists(st.sampled_from(["a", "b", "ab"]), min_size=1, max_size=5),
)
def test_a_glob_means_what_the_plain_expression_does(segments, names):
    segments, path = [*segments, "a*"], "/".join(names)
    pieces = (
        "([^/]+/)*" if each == "**" else each.replace("*", "[^/]*").replace("?", "[^/]") + "/" for each in segments
    )
    expression = "([^/]+/)*" * (len(segments) == 1) + "".join(pieces)
    assert path_glob("/".join(segments))(path) == bool(re.match(expression, f"{path}/"))


@given(st.text("*!{},[]\\'\" a/>", min_size=1), st.text())
def test_no_cue_and_no_input_raises(cue, text):
    cues = cues_of_metadata(dict.fromkeys(("when", "avoid_commands", "paths"), cue))
    assert {cues.forbids([Command((text,))]), cues.covers(text), cues.named_by(text)} <= {None, " ".join(cue.split())}
    assert all("; " in fault for fault in cues.faults())


def test_of_fifteen_thousand_cues_only_those_with_the_commands_words_are_checked():
    """To check them all takes longer than the hook waits, and then the first command runs unheld."""
    notes = [Cues((), tuple(f"tool run {one:03}x{other:02} *" for other in range(50))) for one in range(300)]
    commands = simple_commands("cd jobs && tool run 007x49 | tail")
    with mock.patch("bridged.cues.cues._fault", return_value=None) as check:
        assert [cue for cues in notes if (cue := cues.forbids(commands))] == ["tool run 007x49 *"]
    assert check.call_count == 1


def test_many_stars_do_not_backtrack():
    cues = Cues((), ("*a" * 60 + "*b*d",), ("**/a/" * 20 + "*a" * 30 + "*b",))
    assert not cues.faults()
    assert not cues.forbids([Command(("b" + "a" * 50_000 + "d",))])
    assert not cues.covers("b/" + "a/" * 200 + "a" * 250)


def test_cues_are_listed_shown_audited_and_searched(home):
    home.without_model()
    home.write("MEMORY.md", "- [a](queue.md)\n- [b](bare.md)\n")
    home.write("bare.md", note("The ferry leaves at two."))
    path = home.write("queue.md", note("Use the queue.", "queue", when="[land the zeppelin]", avoid_commands="git *"))
    home.settle()
    [hit] = home.hits("zeppelin")
    shown = home.run("show", hit["id"]).stdout
    assert re.search(r'when +"land the zeppelin"', shown)
    assert '"git *" matches nearly every command' in shown
    assert [(each["kind"], each["line"]) for each in home.call("audit")["findings"]] == [("cue", 5)]
    assert '"land the zeppelin"' in home.run("audit", "--all").stdout
    assert re.findall(r"\w+\.md", home.run("list", "--uncued").stdout) == ["bare.md"]
    path.write_text("Use the queue.")
    home.settle()
    assert home.call("list", uncued=True)["total"] == 2


def test_a_stored_memory_takes_cues_later_and_keeps_them_through_export(home, other_home):
    home.without_model()
    other_home.without_model()
    store = ("remember", "pattern", "Use pnpm", "--global")
    id = home.json(*store)["id"]
    again = home.json(*store, "--when", "add a package", "--when", f"use {TOKEN}", "--avoid-command", "npm i *")
    assert (again["id"], again["outcome"]) == (id, "updated")
    assert "nearly every file" in home.run(*store, "--path", "**/*").stderr
    assert [each["ids"] for each in home.call("audit")["findings"]] == [[id]]
    with mcp(home) as session:
        mended = session.call("agentdb_skill_create", name="a", metadata={"avoid_commands": "cd *"})
        assert "nearly every command" in mended["cue_faults"][0]
        assert home.json(*store, "--path", "package.json")["validations"] == 0
        cues = session.call("memory_read", id=id)["cues"]
    assert (cues["when"][0], cues["avoid_commands"], cues["paths"]) == ("add a package", ["npm i *"], ["package.json"])
    assert TOKEN not in str(cues)
    home.run("export", home.folder / "all.jsonl")
    other_home.run("restore", home.folder / "all.jsonl")
    assert other_home.call("show", id=id)["cues"] == cues
    home.run("export", "--markdown", home.folder / "notes")
    [exported] = (home.folder / "notes").rglob(f"*{id}.md")
    assert parse_note(exported.read_text()).cues.written() == cues


def test_code_between_backticks_is_matched_and_a_list_inside_quotes_is_named_as_dead():
    assert Cues(avoid_code=("`time.sleep(`",)).forbids_code("    time.sleep(1)") == "`time.sleep(`"
    [fault] = Cues(avoid_code=('["import redis", "time.sleep("]', 'exports["default"]')).faults()
    assert "a list inside quotes" in fault
