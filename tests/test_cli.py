import json
import os
import pty
import re
import signal
import subprocess

import pytest
from scratch import BIN, REPOSITORY, wait_until

from bridged import __version__
from bridged.cli.group import sections
from bridged.host import config

NAMES = [each.name for section in sections().values() for each in section]


def on_a_terminal(home, *args):
    reader, terminal = pty.openpty()
    env = home.env | {"TERM": "xterm", "NO_COLOR": ""}
    with subprocess.Popen([BIN / "bridgectl", *args], env=env, stdout=terminal, stderr=terminal):
        os.close(terminal)
        shown = b""
        try:
            while data := os.read(reader, 65536):
                shown += data
        except OSError:
            pass
    os.close(reader)
    return shown.decode()


def test_search_prints_passage_file_project_age_and_source(samples):
    printed = samples.run("search", "force-unlock", "-n", "1").stdout
    for part in ("terraform force-unlock", "terraform-state-lock.md:", samples.slug("infra"), "claude-code"):
        assert part in printed
    assert "\x1b" not in printed
    assert "\x1b[1mforce-unlock" in on_a_terminal(samples, "search", "force-unlock")
    assert samples.json("search", "force-unlock") == samples.call("search", query="force-unlock")


def test_an_empty_result_says_so_on_stderr(samples):
    done = samples.run("search", "--mode", "keyword", "xylophone")
    assert (done.stdout, done.stderr.split(".")[0]) == ("", "Nothing matches")


def test_status_show_and_list_read_well(samples):
    assert "20 found in 3 projects: 20 shown, 0 folded, 0 skipped" in samples.run("status").stdout
    assert "android-build-memory" in samples.run("list", "--project", "mobile", "--since", "2026-12-10").stdout
    assert "Metaspace" in samples.run("show", samples.hits("gradle heap")[0]["id"]).stdout


def test_exit_codes(home, samples):
    assert "bridgectl start" in home.run("status", code=3).stderr
    assert home.pid is None
    assert "Did you mean 'search'" in home.run("serach", code=2).stderr
    samples.run("search", "x", "--since", "someday", code=2)
    assert json.loads(samples.run("show", "nothing", "--json", code=1).stdout)["error"]["code"] == "not_found"


def test_help_version_and_completion(home):
    assert home.run("--version").stdout == f"bridgectl {__version__}\n"
    overview = home.run("--help").stdout
    assert all(f"  {name} " in overview for name in NAMES)
    assert "Examples:" in home.run("search", "--help").stdout
    assert "_BRIDGECTL_COMPLETE" in home.run("completion", "bash").stdout
    home.env.update(_BRIDGECTL_COMPLETE="bash_complete", COMP_WORDS="bridgectl search --mode se", COMP_CWORD="3")
    assert home.run().stdout == "plain,semantic\n"


def test_a_note_cannot_send_escape_codes_to_the_terminal(home):
    home.write("a.md", "# Ti\x1b]0;pwned\x07tle\nzeppelin \x1b[2J \x9b31m [bold]x[/bold]")
    home.settle()
    for args in (["search", "zeppelin"], ["list"], ["show", home.hits("zeppelin")[0]["id"]]):
        shown = on_a_terminal(home, *args)
        assert "pwned" in shown
        assert not any(code in shown for code in ("\x1b]", "\x1b[2J", "\x9b", "\x07"))


def test_ctrl_c_leaves_the_import_running(home):
    home.write(
        "long.md", "\n\n".join(f"Entry {n}: " + "the ledger was balanced again today. " * 15 for n in range(600))
    )
    with subprocess.Popen([BIN / "bridgectl", "import"], env=home.env, stderr=subprocess.PIPE, text=True) as importing:
        assert importing.stderr.readline().startswith("Embedding passages")
        importing.send_signal(signal.SIGINT)
        assert "goes on in the daemon" in importing.stderr.read()
    done = home.status()["vectors"]["done"]
    wait_until(lambda: home.status()["vectors"]["done"] > done + 16)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[index]\nvectors = 'fast'", "index.vectors must be one of auto, exact, hnsw"),
        ("[schedule]\nrescan_seconds = 'soon'", "schedule.rescan_seconds must be a number"),
        ("[sources]\nfolders = '~/notes'", "sources.folders must be a list"),
        ("[sources]\nfolders = ['notes']", "sources.folders[0] must be an absolute path"),
        ("[source]\nfolders = []", "unknown key `source`; did you mean `sources`"),
        ("[index]\nvectors = exact\n", "at key `vectors`"),
    ],
)
def test_a_mistake_in_the_config_is_named_with_its_key(tmp_path, text, said):
    (tmp_path / "config.toml").write_text(text)
    with pytest.raises(config.ConfigError) as raised:
        config.load(str(tmp_path / "config.toml"))
    assert said in raised.value.message


def test_start_fails_with_the_cause(home):
    home.configure("\ufeff[index]\r\nthreads = 0\r\n")
    assert "index.threads must be between 1 and 64" in home.run("start", code=1).stderr


def test_make_run_shows_the_samples_where_there_is_no_memory_and_otherwise_the_users_own(home):
    def make_run(query):
        command = ["make", "--old-file=.venv/.ready", "run", f"Q={query}"]
        return subprocess.run(command, cwd=REPOSITORY, env=home.env, capture_output=True, text=True, check=True).stdout

    printed = make_run('gradle\'s "heap" $(error x) `false`')
    assert f"no Claude Code memory in {home.claude}/projects" in printed
    assert "android-build-memory.md" in printed
    assert home.pid is None
    home.write("mine.md", "The zeppelin leaves at noon.")
    assert "mine.md:1" in make_run("airship")


def test_what_a_newcomer_types_first_works(samples):
    assert samples.run("help").stdout == samples.run("--help").stdout
    assert samples.run("help", "search").stdout == samples.run("search", "--help").stdout
    assert samples.run("version").stdout == samples.run("-V").stdout == f"bridgectl {__version__}\n"
    assert json.loads(samples.run("--json", "status").stdout)["version"] == __version__
    assert json.loads(samples.run("--json", "search", "--", "-pnpm").stdout)["hits"]
    listed = samples.run("ls", "--project", "shop").stdout
    assert ("use-pnpm  shop\n" in listed, samples.slug("shop") in listed) == (True, False)
    first = samples.run("--help").stdout.partition("Start here:\n")[2].partition("\n\n")[0]
    assert re.findall(r"^  (\w+)", first, re.MULTILINE) == ["install", "search", "remember", "ui", "status"]


def test_remember_takes_bare_text_and_says_when_no_repository_will_recall_it(home):
    home.without_model()
    home.git(repository := home.workdir("shop"), "init")
    stranded = home.run("remember", "Integration tests need a real Postgres")
    assert (" in ~.\n" in stranded.stdout, "--global" in stranded.stderr) == (True, True)
    placed = home.run("remember", "Deploys", "wait", "for", "Monday", cwd=repository)
    assert (" in shop.\n" in placed.stdout, placed.stderr) == (True, "")
    assert home.json("remember", "--global", "Small commits")["project"] is None
    assert "Did you mean `remember pattern`" in home.run("remember", "patern", "x y", code=2).stderr
    assert home.status()["entries"]["pattern"] == 3


def test_a_stored_memory_is_called_stored_and_a_mistyped_project_is_pointed_out(home):
    home.without_model()
    home.git(repository := home.workdir("shop"), "init")
    assert "only a label" in home.run("remember", "--project", "shpo", "Deploy on Monday", cwd=repository).stderr
    assert home.run("remember", "--project", "shop", "Lint with ruff", cwd=repository).stderr == ""
    assert " · stored\n" in home.run("search", "--source", "stored", "ruff").stdout
    for source in ("stored", "agentdb"):
        assert [each["source"] for each in home.json("list", "--source", source)["memories"]] == ["agentdb"] * 2
    assert "Did you mean 'forget'?" in home.run("rm", "x", code=2).stderr
    assert "..." not in home.run("help").stdout.partition("Start here:")[2]


def test_each_projects_name_leads_back_to_it(home):
    home.without_model()
    for project in ("shop", "a/api", "b/api", "global", "my_app.v2"):
        home.write("a.md", f"Of {project}.", project)
    for slug in ("-home-dev-elsewhere", "-Users-dev-web", "-Users-dev-old-web"):
        (folder := home.claude / "projects" / slug / "memory").mkdir(parents=True)
        (folder / "a.md").write_text(f"Of {slug}.")
    home.settle()
    slugs = {each["name"]: each["slug"] for each in home.call("projects")["projects"]}
    expected = ["shop", "~/code/a/api", "~/code/b/api", "~/code/global", "my_app.v2", "elsewhere", "old-web"]
    assert sorted(slugs) == sorted([*expected, "-Users-dev-web"])
    for name, slug in slugs.items():
        assert [each["project"] for each in home.call("list", project=name)["memories"]] == [slug]


def test_config_edit_makes_a_file_of_the_defaults_and_checks_what_was_saved(home):
    defaults = home.json("config")["settings"]
    home.env |= {"VISUAL": "sed -i -E '/acme/!s/^# (\\w+ = )/\\1/'"}
    edited = home.json("config", "--edit")
    assert (edited["exists"], "\nmin_confidence = " in edited["text"], edited["settings"]) == (True, True, defaults)
    home.env |= {"VISUAL": "sed -i s/min_confidence/min_confidance/"}
    assert "did you mean `recall.min_confidence`" in home.run("config", "--edit", code=1).stderr


def test_status_says_when_there_is_no_config_file(home):
    home.without_model()
    home.start()
    assert "config.toml (no such file)" in home.run("status").stdout
    home.configure("")
    assert "no such file)" not in home.run("status").stdout
