"""`install`: reads and checks everything, and only then changes anything."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bridged.agents.agent import Agent
from bridged.agents.known import DEFAULT_AGENT, in_every_home
from bridged.agents.roster import PACKAGES
from bridged.conversations.consent import IS_READ, SHARING, Consent, State, expiry
from bridged.host import config, login_service, service
from bridged.host.login_service import LoginService
from bridged.host.paths import Paths
from bridged.install import files, holdings, programs
from bridged.install.files import FileChange, SetupError
from bridged.install.integration import Integration
from bridged.install.plan import Plan
from bridged.install.presence import banned
from bridged.install.programs import install_command
from bridged.install.receipt import receipt_path
from bridged.install.settings_file import SettingsFile, config_change, config_removal
from bridged.wire.errors import BridgedError
from bridged.wire.protocol import Message

_ON_DEMAND = "the daemon starts on demand, with an agent's session or a bridgectl command"
_ABOUT_TRANSCRIPTS = {
    "on": IS_READ + ". `{install} --no-conversations` turns that off, and erases the index.",
    "off": (
        "bridged reads no transcripts of your conversations with {}, and erases its index of them; "
        "`{install} --conversations` turns reading on."
    ),
    "unasked": "bridged can search conversations with {}, but reads none until you agree: `{install} --conversations`.",
}
_ABOUT_SHARING = {
    True: "Each agent may be given what was said to the others. `bridgectl install --no-share-conversations` ends it.",
    False: "No agent is given what was said to another; `bridgectl install --share-conversations` allows that.",
}


def _with(settings: object, keys: Sequence[str], value: object) -> Any:
    section = settings if isinstance(settings, dict) else {}
    return section | {keys[0]: _with(section.get(keys[0]), keys[1:], value)} if keys else value


class Setup:
    def __init__(self, agent: Agent, paths: Paths, *, with_service: bool, with_mcp: bool, name: str | None) -> None:
        config.load(paths.config)
        self._paths, self._agent = paths, agent
        self._consent = Consent(paths)
        self._answers: dict[str, bool] = {}
        self._name = agent.footprint().agent or DEFAULT_AGENT
        self.conversations: State = self._consent.state(config.in_force(paths).config, self._name)
        self.is_first = not receipt_path(paths, agent.footprint()).exists()
        others = (each for each in in_every_home(paths) if each.title != agent.title)
        self.has_others = any(receipt_path(paths, each.footprint()).exists() for each in others)
        self._plan = Plan()
        self._login: LoginService | None = None
        self.scope: str | None = SettingsFile.read(Path(paths.config)).section("recall").get("scope")
        self._integration = Integration(agent.footprint(), paths, self._plan)
        self._integration.add_hooks()
        found = (banned(agent, "hooks"), *agent.hook_checks(self._integration.planned_hooks))
        self._obstacles = [each for each in found if each and each.state != "ok"]
        self._plan.notes += [f"{each.what}. {each.fix}." for each in self._obstacles]
        if with_mcp:
            self._integration.add_server(name)
        self._integration.add_skills()
        if with_service:
            self._plan_service()
        self._plan.check()

    def choose_scope(self, scope: str) -> None:
        file = self._plan.read(Path(self._paths.config))
        self._plan.changes.append(config_change(file, "recall", "scope", scope))
        self._plan.check()
        self.scope = scope

    def choose_conversations(self, *, read: bool, is_for_all: bool) -> None:
        """A yes is not written in config.toml, where it would speak for every state folder that shares the file."""
        if trouble := config.in_force(self._paths).trouble:  # a new file would drop the old one's groups
            raise SetupError(f"{trouble}. {config.WHILE_OUT_OF_REACH}")
        file = self._plan.read(Path(self._paths.config))
        if not read and is_for_all:
            self._plan.changes.append(config_change(file, "conversations", "enabled", False))
        elif read and file.section("conversations").get("enabled") is False:
            self._plan.changes.append(config_removal(file, "conversations", "enabled"))
            # That was a no for every agent, and this yes is only for one.
            self._answers |= {name: False for name in PACKAGES if self._consent.has(name)}
        self._plan.check()
        self._answers[self._name], self.conversations = read, "on" if read else "off"

    def keep_transcripts(self) -> None:
        """The setting is then the user's own: `uninstall` leaves it, or the client would delete what it had kept."""
        if retention := self._agent.retention():
            footprint = self._agent.footprint()
            file = self._plan.read(footprint.hooks, footprint)
            after = file.rewritten(_with(file.content, retention.keys, retention.ten_years))
            what = f"{'.'.join(retention.keys)} = {retention.ten_years}"
            self._plan.changes.append(FileChange("retention", file.path, file.raw, after, what))
            self._plan.check()

    @property
    def may_offer_sharing(self) -> bool:
        return (self.has_others or self._name != DEFAULT_AGENT) and not self._consent.is_answered(SHARING)

    def choose_sharing(self, *, share: bool) -> None:
        self._answers[SHARING] = share

    @property
    def needs_consent(self) -> bool:
        return self._integration.can_allow_tools and self._integration.receipt.allow_tools is None

    def choose_tools(self, read_only: Sequence[str], *, allow: bool | None) -> None:
        """With no answer, the last one stands."""
        integration, receipt = self._integration, self._integration.receipt
        if allow is not None:
            receipt.allow_tools = allow
        if integration.can_allow_tools or allow is False:
            integration.allow_only(read_only if receipt.allow_tools else ())
        footprint = self._agent.footprint()
        if allow is not None and not (footprint.allow_list or footprint.policy):
            self._plan.notes.append(
                f"{self._agent.title} decides by itself which tools to ask about, so no rule is written."
            )
        if self.needs_consent:
            self._plan.notes.append(
                "The agent needs your permission to search or read with bridged's tools; "
                f"`{install_command(self._agent.footprint())} --allow-tools` gives it."
            )
        self._plan.check()

    def run(self, *, dry_run: bool) -> Message:
        failure = has = None
        if not dry_run:
            self._write()
            try:
                self._enable_service()
                has = holdings.first_import(self._name)
            except BridgedError as error:
                failure = error.message
        is_shared = self._answers.get(SHARING, self._consent.has(SHARING))
        install = install_command(self._agent.footprint())
        self._plan.notes.append(_ABOUT_TRANSCRIPTS[self.conversations].format(self._agent.title, install=install))
        if self.conversations == "on" and (warning := expiry(self._agent)):
            self._plan.notes.append(f"{warning}. `{install} --keep-transcripts` makes it ten years.")
        if is_shared or SHARING in self._answers or self._name != DEFAULT_AGENT:
            self._plan.notes.append(_ABOUT_SHARING[is_shared])
        return self._plan.report(dry_run=dry_run) | {
            "agent": self._agent.title,
            "hooks_run": all(each.state != "failed" for each in self._obstacles),
            "backups": [str(path) for path in self._integration.backups],
            "service": self._login.kind if self._login else None,
            "recall": self.scope or "project",
            "allow_tools": bool(self._integration.receipt.allow_tools),
            "conversations": self.conversations,
            "share_conversations": is_shared,
            "config": self._paths.config,
            "importing": not dry_run and not failure,
            "has": has,
            "failure": failure,
        }

    def _plan_service(self) -> None:
        self._login = login_service.available(self._paths)
        if not self._login:
            self._plan.notes.append(f"Neither systemd nor launchd answers here, so {_ON_DEMAND}.")
            return
        if os.path.isfile(self._login.path) and not self._login.is_installed:
            self._plan.notes.append(f"{self._login.path} is not bridged's and stays as it is, so {_ON_DEMAND}.")
            self._login = None
            return
        path, content = Path(self._login.path), programs.service_file(self._login, self._paths)
        shown = tuple(line for line in content.decode().expandtabs(2).splitlines() if line and line[0] != "#")
        what = f"{self._login.kind} service"
        self._plan.changes.append(FileChange("service", path, files.read(path), content, what, shown))

    def _write(self) -> None:
        """The way back is on disk before the first change is."""
        for change in self._plan.needed:
            if change.before is None and change.part != "config":
                new = (path for path in (change.path, *change.path.parents) if not os.path.exists(path))
                self._integration.receipt.made.update(map(str, new))
        try:
            self._paths.create()
            for subject, agreed in self._answers.items():
                self._consent.record(subject, agreed=agreed)
        except OSError as error:
            raise SetupError(f"the state folder can't be used ({error})", "mend it, or set BRIDGED_HOME") from None
        for path, content in self._integration.backups.items():
            files.write(path, content)
        self._integration.receipt.write(self._integration.receipt_path)
        for change in self._plan.needed:
            change.apply()
        if dropped := self._integration.dropped_rules:
            self._integration.receipt.rules -= dropped
            self._integration.receipt.write(self._integration.receipt_path)

    def _enable_service(self) -> None:
        if not (login := self._login):
            return
        [change] = (change for change in self._plan.changes if change.part == "service")
        if not change.is_needed and login.is_enabled() and login.is_active():
            return
        if complaint := login.tell("reload") or login.tell("enable"):
            files.write(change.path, change.before)
            self._plan.changes.remove(change)
            self._plan.notes.append(f"{login.kind} refused the service ({complaint}), so {_ON_DEMAND}.")
            self._login = None
            return
        service.stop(self._paths)  # a daemon that was started on demand makes way
        service.start(self._paths)
        if not login.is_active():
            why = service.why_not_managed(self._paths, login) or f"`{login.inspect_command}` says why"
            self._plan.notes.append(f"{login.kind} could not start it ({why}), so for now {_ON_DEMAND}.")
