"""Checks on an agent's side: our hooks, MCP server and skills, and then the agent's own."""

import contextlib
import os
import shutil
from collections.abc import Callable, Iterator

from bridged.agents.agent import Agent, Part
from bridged.agents.known import DEFAULT_AGENT
from bridged.conversations.consent import Consent, expiry
from bridged.host import config
from bridged.host.paths import Paths
from bridged.install import hooks, plugin, servers
from bridged.install.files import SetupError
from bridged.install.presence import banned, finding, is_left_to_plugin
from bridged.install.programs import command_for, install_command
from bridged.install.receipt import Receipt, receipt_path, skill_files
from bridged.install.settings_file import SettingsFile
from bridged.wire.records import Check


def _install(agent: Agent) -> str:
    return f"Run `{install_command(agent.footprint())}`"


def examine(agent: Agent, paths: Paths, nameable: Callable[[str], bool]) -> Iterator[Check]:
    parts: dict[Part, Callable[[Agent, Paths], Check]] = {"hooks": _hooks, "mcp": _server, "skills": _skills}
    for name, check in parts.items():
        try:
            yield banned(agent, name) or check(agent, paths)
        except SetupError as error:
            yield error.as_check(name, _install(agent))
    with contextlib.suppress(SetupError):  # reported above
        yield from agent.hook_checks(hooks.placed(SettingsFile.read(agent.footprint().hooks, agent.footprint())))
    with contextlib.suppress(config.ConfigError):  # the daemon's checks report it
        yield from _history(agent, paths)
    yield from agent.checks(nameable)


def _history(agent: Agent, paths: Paths) -> Iterator[Check]:
    settings, name = config.in_force(paths).config, agent.footprint().agent
    state, install = Consent(paths).state(settings, name or DEFAULT_AGENT), install_command(agent.footprint())
    if name and state == "unasked":  # the daemon's checks speak for the default agent
        fix = f"Run `{install} --conversations` to agree, or `{install} --no-conversations` to decline"
        yield Check("transcripts", "warning", f"{agent.title}'s are not read until you agree", fix)
    if state == "on" and (warning := expiry(agent)):
        yield Check("retention", "ok", f"{warning}; `{install} --keep-transcripts` does that")
    if settings.groups and any(root.is_mixed for root in agent.roots(lambda _: None, {})):
        yield Check("memories", "ok", f"{agent.title}'s are not indexed: they mix projects that [groups] walls apart")


def _wrong_program(check: str, agent: Agent, words: list[str], home: str | None, paths: Paths) -> Check | None:
    programs = [word for word in words if not word.startswith("-") and "=" not in word.partition("/")[0]]
    for program in programs:
        if not os.path.exists(os.path.expanduser(os.path.expandvars(program))) and not shutil.which(program):
            return Check(check, "failed", f"{agent.title} is told to run {program}, which is gone", _install(agent))
    if (home and os.path.realpath(home)) != (paths.chosen_home and os.path.realpath(paths.chosen_home)):
        what = f"{agent.title} uses {home or 'the default state folder'}, and this shell uses {paths.state}"
        fix = f"Give BRIDGED_HOME the value that you want, and run `{install_command(agent.footprint())}`"
        return Check(check, "failed", what, fix)
    script = programs[-1]
    if script[0] == "/" and os.path.realpath(script) != os.path.realpath(command_for(os.path.basename(script))[-1]):
        return Check(check, "warning", f"{agent.title} runs another installation, {script}", _install(agent))
    return None


def _hooks(agent: Agent, paths: Paths) -> Check:
    footprint = agent.footprint()
    found, has_plugin = (
        dict(hooks.ours(settings := SettingsFile.read(footprint.hooks, footprint))),
        plugin.is_enabled_here(agent),
    )
    if not (found or has_plugin):
        return Check("hooks", "failed", f"Not in {footprint.hooks}, so nothing is recalled", _install(agent))
    if found and (shortcomings := hooks.shortcomings(settings, footprint)):
        return Check("hooks", "failed", f"{footprint.hooks} {'; it '.join(shortcomings)}", _install(agent))
    for handler in found.values():
        if wrong := _wrong_program("hooks", agent, hooks.words_of(handler), hooks.home_of(handler), paths):
            return wrong
    value, where = agent.variable("BRIDGED_DISABLE")
    if value not in ("", "0", "false", "no", "off"):
        return Check("hooks", "warning", f"BRIDGED_DISABLE silences them, in {where}", "Unset it")
    if not found or is_left_to_plugin(agent, "hooks"):
        return _from_plugin("hooks", agent, paths)
    if has_plugin and not any(map(plugin.gives_way_to, hooks.commands_in(settings))):
        return Check(
            "hooks", "warning", f"Both the plugin and a hook in {footprint.hooks} get each event", _install(agent)
        )
    idle = "; the plugin's stay idle" * has_plugin
    return Check("hooks", "ok", f"All {len(footprint.events)} are in {footprint.hooks}{idle}")


def _from_plugin(check: str, agent: Agent, paths: Paths) -> Check:
    if not (script := plugin.hook_script()):
        return Check(
            check, "failed", "The plugin can't find bridged on PATH, or in pipx's or uv's folder", _install(agent)
        )
    wrong = _wrong_program(check, agent, [str(script)], paths.chosen_home, paths)
    return wrong or Check(check, "ok", f"From the plugin, which runs bridged in {script.parent}")


def _skills(agent: Agent, paths: Paths) -> Check:
    footprint = agent.footprint()
    skills = list(skill_files(footprint, Receipt.read(receipt_path(paths, footprint))))
    if plugin.is_enabled_here(agent):
        twice = ", ".join(skill.name for skill in skills if skill.found is not None and not skill.is_edited)
        if twice and plugin.is_enabled_in(SettingsFile.read(footprint.hooks, footprint)):
            return Check("skills", "warning", f"Both the plugin and {footprint.skills} offer {twice}", _install(agent))
        return Check("skills", "ok", "From the plugin")
    if behind := [skill for skill in skills if not skill.is_edited and skill.found != skill.text]:
        states = (f"{skill.name} is {'missing' if skill.found is None else 'out of date'}" for skill in behind)
        return Check("skills", "warning", f"In {footprint.skills}, {', '.join(states)}", _install(agent))
    edited = ", ".join(skill.name for skill in skills if skill.is_edited)
    kept = f"; edited, and so not updated: {edited}" if edited else ""
    return Check("skills", "ok", f"All {len(skills)} are in {footprint.skills}{kept}")


def _server(agent: Agent, paths: Paths) -> Check:
    footprint = agent.footprint()
    file, homes = (
        SettingsFile.read(footprint.servers[0], footprint),
        hooks.homes_in(SettingsFile.read(footprint.hooks, footprint), paths),
    )
    if not (found := servers.ours(file, footprint.servers_key, homes)) or is_left_to_plugin(agent, "mcp"):
        if plugin.is_enabled_here(agent):
            return _from_plugin("mcp", agent, paths)
        return Check("mcp", "warning", f"Not in {file.path}, so the model has no search tool", _install(agent))
    for name, server in found.items():
        words = servers.words_of(server)
        wrong = _wrong_program("mcp", agent, words, servers.home_of(server), paths)
        if wrong := wrong or finding("mcp", agent.server_bans(name, [*words, "mcp"])):
            return wrong
    commands = hooks.commands_in(SettingsFile.read(footprint.hooks, footprint))
    if plugin.is_enabled_here(agent) and not any(map(plugin.gives_way_to, commands)):
        return Check("mcp", "warning", f"Both the plugin and {file.path} offer the tools", _install(agent))
    return Check("mcp", "ok", f'Registered as "{next(iter(found))}" in {file.path}')
