"""The settings in config.toml. Their comments are their entries in the reference."""

import os
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, field

from bridged.host.charsets import SPOILED, decode_own
from bridged.host.paths import Paths
from bridged.wire.errors import BridgedError
from bridged.wire.records import Record
from bridged.wire.validation import explain_invalid

Seconds = Annotated[float, Meta(ge=0.1, le=10 * 365 * 86400)]
Folder = Annotated[str, Meta(pattern=r"^(/|~)[^\x00]*$", description="an absolute path, or one that starts with ~")]


class Section(Record, forbid_unknown_fields=True):
    pass


class Sources(Section):
    folders: tuple[Folder, ...] = ()  # more folders of markdown to index; each is absolute, or starts with ~
    # Globs to leave out, such as "drafts", "*.private.md" or "~/notes/old/*". Each matches a whole path or any trailing
    # part of one, in any letter case and through symlinks. `status` tells you if one matches nothing.
    exclude: tuple[str, ...] = ()


class Model(Section):
    name: str = "Xenova/all-MiniLM-L6-v2"  # the embedding model: a Hugging Face repository, or a folder
    revision: str | None = None  # of that repository; if not set, pinned for the default model, and else main
    file: str = "onnx/model_quantized.onnx"  # in the repository or folder, which has tokenizer.json at its top
    max_tokens: Annotated[int, Meta(ge=16, le=8192)] = 256  # the most that the model reads at once
    dimension: Annotated[int, Meta(ge=1)] | None = None  # if set, the model's vectors are checked to be this long
    pooling: Literal["mean", "cls"] = "mean"  # how token vectors become one vector
    query_prefix: str = ""  # put before each query, for models such as E5
    passage_prefix: str = ""  # put before each passage


class Index(Section):
    vectors: Literal["auto", "exact", "hnsw"] = "auto"  # scan them all, use an approximate index, or go by number
    # How many embed text. If not set: half the cores and two at most, or all while `import` waits.
    threads: Annotated[int, Meta(ge=1, le=64)] | None = None


class RecallSettings(Section):
    scope: Literal["project", "all"] = "project"  # recall from the current project only, or from all
    # The most that is added to one prompt. Claude Code replaces more than 10,000 characters with a preview.
    prompt_characters: Annotated[int, Meta(ge=600, le=9500)] = 4000
    # The most that is added until a conversation is cleared or compacted. A warning about a command comes even so.
    conversation_characters: Annotated[int, Meta(ge=0)] = 40_000
    # How sure bridged must be to quote a memory. The other thresholds follow it, so higher is quieter.
    min_confidence: Annotated[float, Meta(ge=0.01, le=1)] = 0.35
    pointers: bool = True  # whether a weaker match gets one line that points to it
    earlier: bool = True  # whether an earlier conversation that dealt with a prompt or an error gets a line
    # If a note warns against a command: stop it once, give the note with its result, or do nothing.
    commands: Literal["hold", "tell", "off"] = "hold"
    headless: bool = True  # whether to recall in `claude -p` and SDK runs
    subagents: bool = True  # whether to recall for subagents


class ConversationSettings(Section):
    # Whether transcripts are read; false also erases their index. If not set, they are read once you agree.
    enabled: bool | None = None
    # How long a transcript goes unchanged before it is read. `recap` and `import --conversations` don't wait.
    quiet_seconds: Annotated[float, Meta(ge=0, le=86400)] = 10


class Redaction(Section):
    emails: bool = True  # whether addresses are masked in stored memories; secrets always are
    phones: bool = True  # the same for phone numbers
    cards: bool = True  # the same for card numbers

    @property
    def personal(self) -> list[Literal["email", "phone", "card"]]:
        return [kind for kind in ("email", "phone", "card") if getattr(self, f"{kind}s")]


class ScheduleSettings(Section):
    rescan_seconds: Seconds = 300  # how often to look for changed files that the watcher missed
    dedupe_seconds: Seconds = 3600  # how often to record duplicates
    consolidate_seconds: Seconds = 21600  # how often to archive weak memories and promote proven ones
    housekeeping_seconds: Seconds = 86400  # how often to check, back up and clean up


class Dedupe(Section):
    # The cosine similarity above which two texts that differ only in filler words are shown as one.
    threshold: Annotated[float, Meta(ge=0, le=1)] = 0.95


class BrainSettings(Section):
    groups: tuple[str, ...] = ()  # those whose projects may be shared; taking one out takes it off the server
    machine: Annotated[str, Meta(max_length=100)] = ""  # the name that others see; the host's, if it is empty
    sync_seconds: Seconds = 60  # between syncs; a change here is also sent within a second or two
    search_seconds: Annotated[float, Meta(ge=0.1, le=20)] = 2  # how long a search waits for the server


class Config(Section):
    sources: Sources = field(default_factory=Sources)
    recall: RecallSettings = field(default_factory=RecallSettings)
    conversations: ConversationSettings = field(default_factory=ConversationSettings)
    # Each `name = ["~/folder"]` keeps the projects there apart from the rest.
    groups: dict[str, tuple[Folder, ...]] = field(default_factory=dict)
    redaction: Redaction = field(default_factory=Redaction)
    dedupe: Dedupe = field(default_factory=Dedupe)
    model: Model = field(default_factory=Model)
    index: Index = field(default_factory=Index)
    schedule: ScheduleSettings = field(default_factory=ScheduleSettings)
    brain: BrainSettings = field(default_factory=BrainSettings)

    @property
    def guards(self) -> set[tuple[str, str]]:
        """The settings that keep something private, and that the defaults therefore must not replace by accident."""
        switches = {"headless": self.recall.headless, "subagents": self.recall.subagents}
        switches["conversations"] = self.conversations.enabled is not False
        return {
            *((f"group {name}", folder) for name, folders in self.groups.items() for folder in folders),
            *(("exclude", glob) for glob in self.sources.exclude),
            *(("off", name) for name, on in switches.items() if not on),
        }


WHILE_OUT_OF_REACH = (
    "Put it back; until then the last good settings apply, and nothing is shared. "
    "If you removed it on purpose, run `bridgectl config --use-defaults`"
)


class ConfigError(BridgedError):
    code = "bad_config"


@dataclass(frozen=True)
class InForce:
    config: Config
    saved: bytes | None  # the file that it was read from
    trouble: str | None = None  # why that is the last good copy, and not config.toml


def in_force(paths: Paths) -> InForce:
    """config.toml, or the daemon's copy of it while the file is out of reach. A mistake in the file is raised."""
    try:
        saved, trouble = _read(paths.config), None
    except ConfigError as error:
        if not os.path.exists(paths.last_config):
            raise
        saved, trouble = None, error.message
    if saved is not None:
        return InForce(_parse(paths.config, saved), saved)
    last = _read(paths.last_config)
    try:
        config = _parse(paths.last_config, last or b"")
    except ConfigError:
        raise ConfigError(
            f"{paths.config} is out of reach, and bridged's copy of it is damaged; put the file back, "
            "or run `bridgectl config --use-defaults`"
        ) from None
    if trouble or config.guards:
        return InForce(config, last, trouble or f"{paths.config} has gone")
    return InForce(Config(), None)


def load(path: str) -> Config:
    return _parse(path, _read(path) or b"")


def _read(path: str) -> bytes | None:
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            raise ConfigError(f"{path} is not a regular file")
        return Path(path).read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        nearest = next(each for each in (Path(path), *Path(path).parents) if os.path.lexists(each))
        if nearest.exists():
            return None
        raise ConfigError(f"{path} can't be read: the link {nearest} leads nowhere") from None
    except OSError as error:
        raise ConfigError(f"{path} can't be read: {error.strerror}") from None


def _parse(path: str, saved: bytes) -> Config:
    text = decode_own(saved)
    try:
        settings = tomllib.loads(text)
        if SPOILED in text and settings != tomllib.loads(text.replace(SPOILED, "?")):  # in a comment, it does no harm
            spoiled = (number for number, line in enumerate(text.split("\n"), 1) if SPOILED in line)
            raise ConfigError(f"{path} is not valid UTF-8 (line {', '.join(map(str, spoiled))}); save it as UTF-8")
        return msgspec.convert(settings, Config, strict=False)
    except RecursionError:
        raise ConfigError(f"{path} is nested too deeply to be a bridged config") from None
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path} is not valid TOML: {error}{_key_at(text, str(error))}") from None
    except msgspec.ValidationError as error:
        raise ConfigError(
            f"{path}: {explain_invalid(error, Config, 'key').replace('groups.*', _bad_group(settings))}"
        ) from None


def _bad_group(settings: dict[str, Any]) -> str:
    for name, folders in settings["groups"].items() if isinstance(settings.get("groups"), dict) else ():
        try:
            msgspec.convert(folders, tuple[Folder, ...])
        except msgspec.ValidationError:
            return f"groups.{name}"
    return "groups.*"


def _key_at(text: str, complaint: str) -> str:
    """Names the key on the line that tomllib complains of. The value stays out of it, and so out of the log."""
    number = complaint.partition("at line ")[2].partition(",")[0]
    line = text.rstrip("\n").split("\n")[-1] if not number.isdigit() else text.split("\n")[int(number) - 1]
    key, equals, _ = line.partition("=")
    if not equals:
        return '; write each setting as key = "value", under its [section]'
    return f", at key `{key.strip()}`; give it once, with text in straight quotes and true or false in lower case"
