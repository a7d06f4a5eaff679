"""install, uninstall and doctor on the settings of Codex and Gemini CLI. No client and no daemon is needed."""

import codecs
import json
import os
import tomllib
from unittest import mock

import pytest
from agent_harness import CODEX_CONFIG, GEMINI_SETTINGS
from hypothesis import given
from hypothesis import strategies as st

from bridged.agents.known import known_agents
from bridged.agents.settings import blanked, comments_in
from bridged.host.paths import Paths
from bridged.install import checks, json_edits
from bridged.install.files import SetupError
from bridged.install.removal import Removal
from bridged.install.setup import Setup

FILES = {"codex": (".codex/config.toml", CODEX_CONFIG), "gemini": (".gemini/settings.json", GEMINI_SETTINGS)}
THEIR_HOOK = {"hooks": [{"type": "command", "command": "echo mine"}]}
FORMS = {
    "plain": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "empty": lambda _: b"",
}


@pytest.fixture(autouse=True)
def inside(home, monkeypatch):
    home.env["PATH"] = str(home.folder / "nothing")
    monkeypatch.chdir(home.workdir("shop"))
    with home.without_daemon():
        yield


def install(agent, allow=None):
    setup = Setup(known_agents(Paths())[agent], Paths(), with_service=False, with_mcp=True, name=None)
    setup.choose_tools(["memory_read"], allow=allow)
    return setup.run(dry_run=False)


def uninstall(purge=False):
    return Removal(Paths()).run(dry_run=False, with_data=purge)


def findings(state):
    return "\n".join(f"{each.what}. {each.fix}" for each in checks.examine(Paths()) if each.state == state)


def put(home, name, content):
    (path := home.folder / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("agent", FILES)
def test_settings_behind_a_link_keep_their_form_and_come_back_byte_for_byte(home, agent, form):
    name, text = FILES[agent]
    real = put(home, "dotfiles/settings", before := FORMS[form](text))
    (link := home.folder / name).parent.mkdir()
    link.symlink_to(real)
    install(agent, allow=True)
    after = real.read_bytes()
    assert b"bridgectl" in after
    assert all(comment in after for comment in (b"# on loopback", b"// Nothing leaves") if comment in before)
    assert after.startswith(codecs.BOM_UTF8) == (form == "bom")
    assert after.count(b"\r\n") == (after.count(b"\n") if form == "crlf" else 0)
    assert not any(change["changed"] for change in install(agent)["changes"])
    uninstall()
    assert (link.is_symlink(), real.read_bytes(), list(link.parent.iterdir())) == (True, before, [link])


@pytest.mark.parametrize(("agent", "comment"), [("codex", "# added later\n"), ("gemini", "// added later\n")])
def test_a_comment_added_since_install_stays(home, agent, comment):
    file = put(home, *FILES[agent])
    install(agent)
    file.write_text(comment + file.read_text())
    uninstall()
    assert file.read_text().rstrip() == comment + FILES[agent][1].rstrip()


def test_uninstall_with_purge_leaves_nothing_of_any_agent_in_any_folder(home):
    for agent in ("claude", "codex", "gemini"):
        install(agent, allow=True)
    theirs = put(home, "work/config.toml", CODEX_CONFIG)
    with mock.patch.dict(os.environ, CODEX_HOME=str(theirs.parent)):
        install("codex")
    uninstall(purge=True)
    assert [path for path in home.folder.rglob("*") if path.is_file()] == [theirs]
    assert theirs.read_text() == CODEX_CONFIG


@pytest.mark.parametrize("agent", FILES)
def test_a_broken_file_stops_only_that_agents_install(home, agent):
    file = put(home, FILES[agent][0], '{"a": 1,}')
    with pytest.raises(SetupError, match=r"is not valid .* correct it"):
        install(agent)
    assert list(file.parent.iterdir()) == [file]
    install("claude")
    assert str(file) not in findings("failed")
    assert uninstall()["changes"]


def test_doctor_does_not_ask_for_claude_code_when_only_gemini_is_set_up(home):
    assert "trust its folder" in " ".join(install("gemini")["notes"])
    assert findings("failed") == ""
    assert "trust its folder" in findings("warning")
    put(home, ".gemini/trustedFolders.json", json.dumps({str(home.workdir("other")): "TRUST_PARENT"}))
    assert "trust its folder" not in findings("warning")
    file = home.folder / ".gemini/settings.json"
    settings = json.loads(file.read_text())
    assert "trust" not in settings["mcpServers"]["bridged"]
    for switch in ({"enabled": False}, {"disabled": ["bridged"]}):
        file.write_text(json.dumps(settings | {"hooksConfig": switch}))
        assert "switched off" in findings("failed")
    file.write_text(json.dumps(settings))
    system = put(home, "system.json", '{"mcp": {"excluded": ["bridged"]}}')
    with mock.patch.dict(os.environ, GEMINI_CLI_SYSTEM_SETTINGS_PATH=str(system)):
        assert f'"mcp.excluded" in {system}' in findings("warning")
    put(home, ".gemini/mcp-server-enablement.json", '{"bridged": {"enabled": false}}')
    assert "mcp-server-enablement.json" in findings("warning")
    file.write_text("{}")
    assert "Run `bridgectl install --agent gemini`" in findings("failed")


def test_codex_is_never_approved_for_and_doctor_says_why_a_hook_is_skipped(home):
    result, config = install("codex"), home.folder / ".codex/config.toml"
    assert "type /hooks" in " ".join(result["notes"])
    assert not result["hooks_run"]
    installed = config.read_text()
    assert list(tomllib.loads(installed)) == ["mcp_servers"]
    record = f'[hooks.state."{home.folder}/.codex/hooks.json:pre_tool_use:0:0"]\n'
    for added, complaint in {
        f'{record}trusted_hash = "sha256:0"': "changed since you approved them: PreToolUse",
        f"{record}enabled = false": "you have switched off: PreToolUse",
        "[features]\nhooks = false": 'hooks are switched off by "features.hooks"',
    }.items():
        config.write_text(f"{installed}\n{added}\n")
        assert complaint in findings("failed")


def test_the_users_own_codex_hooks_and_approvals_stay_and_they_hear_when_one_moves(home):
    hooks = put(home, ".codex/hooks.json", json.dumps({"hooks": {"PreToolUse": [THEIR_HOOK]}}))
    config = put(
        home, ".codex/config.toml", approved := f'[hooks.state."{hooks}:pre_tool_use:0:0"]\ntrusted_hash = "x"\n'
    )
    assert "approve them again" not in " ".join(install("codex")["notes"])
    content = json.loads(hooks.read_text())
    content["hooks"]["SessionStart"].append(THEIR_HOOK)
    hooks.write_text(json.dumps(content))
    assert "approve them again" in " ".join(uninstall()["notes"])
    assert config.read_text() == approved


def test_geminis_rules_follow_the_answer_unless_the_user_has_edited_them(home):
    policy = home.folder / ".gemini/policies/bridged.toml"
    install("gemini", allow=True)
    assert [rule["toolName"] for rule in tomllib.loads(policy.read_text())["rule"]] == ["memory_read"]
    install("gemini", allow=False)
    assert not policy.exists()
    policy.write_text("# mine\n")
    install("gemini", allow=True)
    uninstall()
    assert policy.read_text() == "# mine\n"


_WORDS = st.sampled_from(["a", "b", "//c", "/* d", 'é"', ",]}"])
_VALUES = st.recursive(
    _WORDS | st.none(), lambda of: st.lists(of, max_size=3) | st.dictionaries(_WORDS, of, max_size=3)
)
_OBJECTS = st.dictionaries(_WORDS, _VALUES, max_size=3)


@given(_OBJECTS, _OBJECTS, st.sampled_from(['// "x", }\n', "/* ] */", "\n", ""]))
def test_any_edit_of_commented_json_gives_what_was_wanted(before, wanted, gap):
    text = "// top\n" + json.dumps(before, indent=0).replace("\n", gap) + " // end"
    edited = json_edits.edited(text, wanted, "  ")
    assert json.loads(blanked(edited)) == wanted
    assert {"// top", "// end"} <= set(comments_in(edited))
