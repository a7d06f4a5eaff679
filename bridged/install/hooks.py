"""Our hooks in an agent's settings. They are known by the script that they run, wherever that is."""

import re
import shlex
from collections.abc import Iterator
from typing import Any

from bridged.agents.agent import Footprint, PlacedHook
from bridged.host.origin import AGENT_VARIABLE
from bridged.host.paths import Paths
from bridged.install.files import SetupError
from bridged.install.programs import command_for, runs
from bridged.install.settings_file import Json, SettingsFile

SCRIPT = "bridge-hook"
TIMEOUT_SECONDS = 2  # the hook ends itself within half a second; this is for a Python that never gets that far
_HOME = "BRIDGED_HOME="
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_GUARD = re.compile(r"\A\[ -f .*/unwanted-\$CLAUDE_PID \] && exec cat >/dev/null; ")
_SILENCERS = re.compile(r"(?:\s+(?:\|\|\s*true|[12&]?>\s*(?:/dev/null|&1)))*\s*")


def assignments(paths: Paths, footprint: Footprint) -> list[str]:
    """CLAUDE_CONFIG_DIR picks a state folder too, and only Claude Code is sure to have it."""
    if footprint.agent:
        return [f"{name}={value}" for name, value in (paths.environment() | {AGENT_VARIABLE: footprint.agent}).items()]
    return [f"{_HOME}{paths.chosen_home}"] if paths.chosen_home else []


def command(paths: Paths, footprint: Footprint) -> str:
    """`|| true`, because Python exits with 2 when the script is gone, and status 2 erases the user's prompt."""
    pairs = (each.split("=", 1) for each in assignments(paths, footprint))
    variables = "".join(f"{name}={shlex.quote(value)} " for name, value in pairs)
    return f"{variables}{shlex.join(command_for(SCRIPT))} || true"


def _command_at(event: str, paths: Paths, footprint: Footprint) -> str:
    """The end of a reply seldom matters, and the daemon leaves a mark while it doesn't: see recall/reply_ends.py.

    The event is read even so, or the client may report a broken pipe.
    """
    guard = f"[ -f {shlex.quote(paths.reply_ends)}/unwanted-$CLAUDE_PID ] && exec cat >/dev/null; "
    return guard * (event == footprint.end_of_reply) + command(paths, footprint)


def _unguarded(command: str) -> str:
    return _GUARD.sub("", command)


def words_of(handler: Any) -> list[str]:
    """The command up to our script, if the handler runs that and does nothing else. Otherwise nothing."""
    try:
        words = shlex.split(_unguarded(handler["command"])) if isinstance(handler["command"], str) else []
    except (TypeError, KeyError, ValueError):
        return []
    start = next((at for at, word in enumerate(words) if not _ASSIGNMENT.match(word)), 0)
    for end in range(start + 1, len(words) + 1):
        if runs(SCRIPT, words[start:end]) and _SILENCERS.fullmatch("".join(f" {word}" for word in words[end:])):
            return words[:end]
    return []


def home_of(handler: Json) -> str | None:
    return next((word.removeprefix(_HOME) for word in words_of(handler) if word.startswith(_HOME)), None)


def _handlers(group: Any) -> list[Any]:
    return group["hooks"] if isinstance(group, dict) and isinstance(group.get("hooks"), list) else []


def _placed(settings: SettingsFile) -> Iterator[PlacedHook]:
    for event, groups in settings.section("hooks").items():
        for at, group in enumerate(groups if isinstance(groups, list) else ()):
            for index, handler in enumerate(_handlers(group)):
                yield PlacedHook(event, at, index, group.get("matcher"), handler)


def placed(settings: SettingsFile) -> list[PlacedHook]:
    """Ours."""
    return [hook for hook in _placed(settings) if words_of(hook.handler)]


def ours(settings: SettingsFile) -> Iterator[tuple[str, Json]]:
    """Each of our handlers, with its event."""
    return ((hook.event, dict(hook.handler)) for hook in placed(settings))


def moves_others(before: SettingsFile, after: SettingsFile) -> bool:
    """Whether a hook that is not ours changes its place."""
    now = list(_placed(after))
    return any(hook not in now for hook in _placed(before) if not words_of(hook.handler))


def shortcomings(settings: SettingsFile, footprint: Footprint) -> list[str]:
    """In words, where our hooks differ from the events and the matchers that this version needs."""
    matchers: dict[str, list[Any]] = {}
    for hook in placed(settings):
        matchers.setdefault(hook.event, []).append(hook.matcher or "*")
    missing = [event for event in footprint.events if event not in matchers]
    return [f"has none for {', '.join(missing)}"] * bool(missing) + [
        f'matches "{matchers[event][0]}" on {event}, instead of "{tools or "*"}"'
        for event, tools in footprint.events.items()
        if event in matchers and (tools or "*") not in matchers[event]
    ]


def commands_in(settings: SettingsFile) -> list[str]:
    """What our handlers run."""
    return sorted({_unguarded(handler["command"]) for _, handler in ours(settings)})


def homes_in(settings: SettingsFile, paths: Paths) -> set[str | None]:
    """Values of BRIDGED_HOME: those that the hooks were installed with, and today's."""
    return {paths.chosen_home, *(home_of(handler) for _, handler in ours(settings))}


def namesakes(settings: SettingsFile) -> list[str]:
    """The commands that name a script like ours, and are another program's, or do more than run it."""
    others = (hook.handler for hook in _placed(settings) if not words_of(hook.handler))
    commands = {str(handler.get("command")) for handler in others if isinstance(handler, dict)}
    return sorted(each for each in commands if SCRIPT in each)


def _others(groups: list[Any]) -> list[Any]:
    kept = []
    for group in groups:
        others = [handler for handler in _handlers(group) if not words_of(handler)]
        if len(others) == len(_handlers(group)):
            kept.append(group)
        elif others:
            kept.append(group | {"hooks": others})
    return kept


def removed(settings: SettingsFile) -> Json:
    hooks = dict(settings.section("hooks"))
    if not (events := {event for event, _ in ours(settings)}):
        return settings.content
    for event in events:
        hooks[event] = _others(hooks[event])
        if not hooks[event]:
            del hooks[event]
    return {key: value for key, value in (settings.content | {"hooks": hooks}).items() if key != "hooks" or hooks}


def added(settings: SettingsFile, footprint: Footprint, paths: Paths) -> Json:
    timeout = TIMEOUT_SECONDS * footprint.ticks_per_second
    present = settings.section("hooks")
    others = removed(settings).get("hooks") or {}
    hooks = {event: others.get(event) for event in present if event in others or event in footprint.events}
    for event, matcher in footprint.events.items():
        groups = present.get(event)
        if not isinstance(groups, list | None):
            raise SetupError(f'"hooks.{event}" in {settings.path} must be a list, [...]', "correct it")
        line = _command_at(event, paths, footprint)
        handler = {**footprint.hook_options, "type": "command", "command": line, "timeout": timeout}
        group = ({"matcher": matcher} if matcher else {}) | {"hooks": [handler]}
        wanted = [*(hooks.get(event) or []), group]
        in_place = groups and len(groups) == len(wanted) and all(each in groups for each in wanted)
        hooks[event] = groups if in_place else wanted
    return settings.content | {"hooks": hooks}
