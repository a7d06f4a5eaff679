"""Our hooks, MCP server, skills and permission rules in one agent: the changes that put them in and take them out."""

import contextlib
import json
import os
import shlex
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from bridged.agents.agent import AllowList, Footprint, PlacedHook, PolicyFile
from bridged.host.paths import Paths
from bridged.install import files, hooks, plugin, servers
from bridged.install.files import FileChange, SetupError
from bridged.install.plan import Plan
from bridged.install.receipt import Receipt, SkillFile, backup_path, checksum, receipt_path, skill_files
from bridged.install.settings_file import Json, SettingsFile


class Integration:
    def __init__(self, footprint: Footprint, paths: Paths, plan: Plan) -> None:
        self._footprint, self._paths, self._plan = footprint, paths, plan
        self.receipt_path = receipt_path(paths, footprint)
        self.receipt = Receipt.read(self.receipt_path)
        self.backups: dict[Path, bytes] = {}
        self._settings = SettingsFile.read(footprint.hooks, footprint)
        self.receipt.folder = str(footprint.hooks.parent)
        self._homes = hooks.homes_in(self._settings, paths)
        self._key, self._displaced = footprint.servers_key, dict(self.receipt.displaced)
        self._server_name: str | None = None
        self._earlier_rules = frozenset(self.receipt.rules)
        self.dropped_rules: set[str] = set()  # they stay on the receipt until they are out of the file

    def _read(self, path: Path) -> SettingsFile:
        return self._plan.read(path, self._footprint)

    def _without_approvals(self, content: Json) -> Json:
        strip = self._footprint.without_approvals
        return strip(content, hooks.placed(self._settings)) if strip else content

    def _mind_their_approvals(self) -> None:
        path = self._footprint.hooks
        if self._footprint.without_approvals and hooks.moves_others(self._settings, self._read(path)):
            self._plan.notes.append(
                f"Some of your own hooks move up in {path}. Approval goes by their place, so approve them again."
            )

    def _our_servers(self, file: SettingsFile) -> Json:
        return servers.ours(file, self._key, self._homes)

    def _without_servers(self, file: SettingsFile) -> Json:
        return servers.removed(file, self._key, self._homes, self._displaced)

    def _without_rules(self, content: Json) -> Json:
        place = self._footprint.allow_list
        return _rules_removed(content, place, self._earlier_rules) if place else content

    def _theirs(self, file: SettingsFile) -> Json:
        """Without anything of ours."""
        if file.path == self._footprint.hooks:
            file = replace(file, content=self._without_rules(hooks.removed(file)))
        is_of_servers = file.path in self._footprint.servers
        return self._without_approvals(self._without_servers(file)) if is_of_servers else file.content

    def _backup_path(self, file: SettingsFile) -> Path:
        return backup_path(self._paths, self._footprint, file.path)

    def _backup_of(self, file: SettingsFile) -> SettingsFile:
        return replace(SettingsFile.read(self._backup_path(file), self._footprint), path=file.path)

    def _skills(self, note: str) -> Iterator[SkillFile]:
        """One that the user has edited is left out, and gets the note."""
        for skill in skill_files(self._footprint, self.receipt):
            if skill.is_edited:
                self._plan.notes.append(f"{skill.path} has been edited, so {note}.")
            else:
                yield skill

    # Putting in

    def add_hooks(self) -> None:
        footprint, settings, command = self._footprint, self._settings, hooks.command(self._paths, self._footprint)
        for home in self._homes - {self._paths.chosen_home}:
            self._plan.notes.append(
                f"The hooks now use {self._paths.state}. The state folder that they used before, "
                f"{home or 'the default one'}, keeps its data and any login service."
            )
        events = [f"{event}{f' ({tools})' if tools else ''}" for event, tools in footprint.events.items()]
        replaced = (f"instead of {each}" for each in hooks.commands_in(settings) if each != command)
        shown = (f"on {', '.join(events)}", f"run {command}", *replaced)
        self._edit("hooks", settings, hooks.added(settings, footprint, self._paths), f"{len(events)} hooks", *shown)
        self._mind_their_approvals()

    @property
    def planned_hooks(self) -> list[PlacedHook]:
        return hooks.placed(self._read(self._footprint.hooks))

    def add_server(self, name: str | None) -> None:
        file, *unread = map(self._read, self._footprint.servers)
        earlier = mine = self._our_servers(file)
        for each in filter(self._our_servers, unread):
            earlier = earlier or self._our_servers(each)
            self._edit("mcp", each, self._without_servers(each), "no MCP server in the file that is not read")
        self._server_name = name = name or next(iter(earlier), servers.DEFAULT_NAME)
        server = servers.entry(self._footprint, self._paths, next(iter(earlier.values()), {}))
        others = self._without_servers(file).get(self._key) or {}
        self.receipt.displaced = {name: others[name]} if name in others else {}
        if name in others and name not in mine:
            self._plan.notes.append(
                f'bridged takes the name "{name}" from another MCP server, whose entry is kept in '
                f"{self.receipt_path}. `bridgectl uninstall`, or install with another --name, puts it back."
            )
        entry = {key: server[key] for key in ("command", "args")}
        shown = (json.dumps(entry, ensure_ascii=False), *(f'instead of "{each}"' for each in mine if each != name))
        self._edit("mcp", file, file.content | {self._key: others | {name: server}}, f'MCP server "{name}"', *shown)

    def add_skills(self) -> None:
        if plugin.is_enabled_in(self._settings):
            self._plan.notes.append("The skills come from the bridged plugin. If you remove it, run install again.")
            self.remove_skills()
            return
        for skill in self._skills("it stays as it is. Delete it to get ours"):
            self._plan.changes.append(FileChange("skill", skill.path, skill.found, skill.text, f"skill {skill.name}"))
            self.receipt.skills[skill.name] = checksum(skill.text)

    @property
    def can_allow_tools(self) -> bool:
        return bool((self._footprint.allow_list or self._footprint.policy) and self._server_name)

    def allow_only(self, tools: Iterable[str]) -> None:
        """Our other rules go, such as those for the server's former name."""
        if policy := self._footprint.policy:
            self._set_policy(policy, list(tools))
        if not (place := self._footprint.allow_list):
            return
        file = self._read(self._footprint.hooks)
        wanted = [place.rule.format(server=self._server_name, tool=tool) for tool in tools]
        self.dropped_rules = set(self._earlier_rules).difference(wanted)
        rest = _rules_removed(file.content, place, self.dropped_rules)
        new = [rule for rule in wanted if rule not in _rules_in(rest, place)]
        if wanted or rest != file.content:
            content = _rules_added(replace(file, content=rest), place, new)
            shown = [f"allow {rule}" for rule in new] + [f"remove {rule}" for rule in sorted(self.dropped_rules)]
            self._edit("permissions", file, content, f"{len(wanted) or 'no'} read-only tools allowed", *shown)
        self.receipt.rules.update(new)

    def _set_policy(self, policy: PolicyFile, tools: list[str]) -> None:
        found = files.read(policy.path)
        text = "\n".join(policy.rule.format(server=self._server_name, tool=tool) for tool in tools).encode() or None
        if found not in (None, text) and checksum(found or b"") != self.receipt.policy:
            self._plan.notes.append(f"{policy.path} is not as bridged wrote it, so it stays, and its rules hold.")
        elif found or text:
            what = f"{len(tools)} read-only tools allowed" if tools else "no permission rules"
            shown = tuple(f"allow {tool}" for tool in tools)
            self._plan.changes.append(FileChange("permissions", policy.path, found, text, what, shown))
            self.receipt.policy = checksum(text) if text else self.receipt.policy

    def _edit(self, part: str, file: SettingsFile, content: Json, what: str, *details: str) -> None:
        """The copy from before the first install is kept until the user's part of the file has moved on."""
        is_first = all(change.path != file.path for change in self._plan.needed)
        change = FileChange(part, file.path, file.raw, file.rewritten(content), what, details)
        self._plan.changes.append(change)
        if not (is_first and change.is_needed) or file.raw is None:
            return
        if (theirs := self._theirs(file)) == file.content:
            self.receipt.made.discard(str(file.path))
        elif self._backup_path(file).exists() and self._is_same(self._theirs(self._backup_of(file)), theirs):
            return
        self.backups[self._backup_path(file)] = file.raw

    # Taking out

    def remove_hooks(self) -> None:
        settings, paths = self._settings, self._paths
        homes = [hooks.home_of(handler) for _, handler in hooks.ours(settings)]
        for home in filter(None, homes):
            if os.path.realpath(home) != os.path.realpath(paths.state):
                raise SetupError(
                    "bridged was installed with another state folder",
                    f"run `BRIDGED_HOME={shlex.quote(home)} bridgectl uninstall`",
                )
        if paths.chosen_home and None in homes:
            self._plan.notes.append(
                "These hooks used the default state folder, not BRIDGED_HOME's. To stop that daemon and remove its "
                "service too, run `env -u BRIDGED_HOME bridgectl uninstall`."
            )
        if homes:
            self._restore("hooks", settings, hooks.removed(settings), "hooks", *hooks.commands_in(settings))
            self._mind_their_approvals()
        for command in hooks.namesakes(settings):
            self._plan.notes.append(f"The hook `{command}` is not one that install writes, so it stays.")

    def remove_approvals(self) -> None:
        if self._footprint.without_approvals:
            file = self._read(self._footprint.servers[0])
            if (rest := self._without_approvals(file.content)) != file.content:
                self._restore("hooks", file, rest, "approvals of our hooks")

    def remove_server(self) -> None:
        mine: list[str] = []
        for file in map(self._read, reversed(self._footprint.servers)):
            if found := self._our_servers(file):
                what = "MCP server " + ", ".join(f'"{name}"' for name in found)
                self._restore("mcp", file, self._without_servers(file), what)
                mine += found
        for name in self._displaced:
            self._plan.notes.append(
                f'The MCP server that was called "{name}" before gets its name back.'
                if name in mine
                else f'The MCP server "{name}" is no longer bridged, so it stays as it is. The one that bridged had '
                f"replaced is in {self._backup_path(file)}, which --purge deletes."
            )

    def remove_skills(self) -> None:
        for skill in self._skills("it stays"):
            if skill.found is not None:
                self._plan.changes.append(FileChange("skill", skill.path, skill.found, None, f"skill {skill.name}"))

    def remove_rules(self) -> None:
        if policy := self._footprint.policy:
            self._set_policy(policy, [])
        file = self._read(self._footprint.hooks)
        if (rest := self._without_rules(file.content)) != file.content:
            self._restore("permissions", file, rest, "permission rules", *sorted(self._earlier_rules))

    def _restore(self, part: str, file: SettingsFile, rest: Json, what: str, *details: str) -> None:
        self._plan.changes.append(FileChange(part, file.path, file.raw, self._restored(file, rest), what, details))

    def _restored(self, file: SettingsFile, rest: Json) -> bytes | None:
        """The very bytes from before the install, unless the user has changed something since."""
        if not rest and not file.comments and str(file.path) in self.receipt.made:
            return None
        with contextlib.suppress(SetupError):
            backup = self._backup_of(file)
            is_original = backup.raw is not None and self._theirs(backup) == backup.content
            if is_original and self._is_same(backup.content, rest) and backup.comments == file.comments:
                return backup.raw
        return file.rewritten(rest)

    def _is_same(self, one: Json, other: Json) -> bool:
        return self._filled(one) == self._filled(other)

    def _filled(self, content: Json) -> Json:
        """Without the empty sections that go when our last entry does."""
        if place := self._footprint.allow_list:
            content = _pruned(content, place)
        hooked = content.get("hooks")
        events = {event: groups for event, groups in hooked.items() if groups} if isinstance(hooked, dict) else hooked
        return content | {"hooks": events or None, self._key: content.get(self._key) or None}


def _rules_in(content: Json, place: AllowList) -> list[Any]:
    section = content.get(place.section)
    return list(section[place.key]) if isinstance(section, dict) and isinstance(section.get(place.key), list) else []


def _rules_added(settings: SettingsFile, place: AllowList, rules: Collection[str]) -> Json:
    if not rules:
        return settings.content
    section = settings.section(place.section)
    if not isinstance(present := section.get(place.key), list | None):
        raise SetupError(f'"{place.section}.{place.key}" in {settings.path} must be a list, [...]', "correct it")
    return settings.content | {place.section: section | {place.key: [*(present or []), *rules]}}


def _rules_removed(content: Json, place: AllowList, ours: Iterable[str]) -> Json:
    """Only the receipt tells ours from the user's own. One copy of each goes, since a second is the user's."""
    rules = _rules_in(content, place)
    if not (found := [rule for rule in ours if rule in rules]):
        return content
    for rule in found:
        rules.remove(rule)
    return _pruned(content | {place.section: content[place.section] | {place.key: rules}}, place)


def _pruned(content: Json, place: AllowList) -> Json:
    """Without the list if it is empty, and without its section if that is."""
    if isinstance(section := content.get(place.section), dict):
        section = {key: value for key, value in section.items() if key != place.key or value}
    return {key: value for key, value in (content | {place.section: section}).items() if key != place.section or value}
