"""The settings in config.toml."""

import os
import tomllib
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, field

from bridged.decoding import decode
from bridged.errors import BridgedError
from bridged.validation import explain_invalid

Seconds = Annotated[float, Meta(ge=0.1, le=10 * 365 * 86400)]
Folder = Annotated[str, Meta(pattern=r"^(/|~)[^\x00]*$", description="an absolute path, or one that starts with ~")]


class Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Sources(Section, frozen=True):
    folders: tuple[Folder, ...] = ()
    exclude: tuple[str, ...] = ()


class Model(Section, frozen=True):
    name: str = "Xenova/all-MiniLM-L6-v2"
    revision: str | None = None
    file: str = "onnx/model_quantized.onnx"
    max_tokens: Annotated[int, Meta(ge=16, le=8192)] = 256
    dimension: Annotated[int, Meta(ge=1)] | None = None  # checked, if given; the model itself says
    pooling: Literal["mean", "cls"] = "mean"
    query_prefix: str = ""
    passage_prefix: str = ""


class Index(Section, frozen=True):
    vectors: Literal["auto", "exact", "hnsw"] = "auto"
    threads: Annotated[int, Meta(ge=1, le=64)] | None = None


class Recall(Section, frozen=True):
    scope: Literal["project", "all"] = "project"
    # Claude Code replaces more than 10,000 characters with a preview.
    prompt_characters: Annotated[int, Meta(ge=600, le=9500)] = 4000
    conversation_characters: Annotated[int, Meta(ge=0)] = 40_000
    min_confidence: Annotated[float, Meta(ge=0.01, le=1)] = 0.25
    headless: bool = True
    subagents: bool = True


class Redaction(Section, frozen=True):
    """Which personal data is masked in stored memories. Secrets always are."""

    emails: bool = True
    phones: bool = True
    cards: bool = True

    @property
    def personal(self) -> list[Literal["email", "phone", "card"]]:
        switches: dict[Literal["email", "phone", "card"], bool] = {
            "email": self.emails,
            "phone": self.phones,
            "card": self.cards,
        }
        return [kind for kind, masked in switches.items() if masked]


class Schedule(Section, frozen=True):
    rescan_seconds: Seconds = 300
    dedupe_seconds: Seconds = 3600
    consolidate_seconds: Seconds = 21600
    housekeeping_seconds: Seconds = 86400


class Dedupe(Section, frozen=True):
    threshold: Annotated[float, Meta(ge=0, le=1)] = 0.95


class Brain(Section, frozen=True):
    groups: tuple[str, ...] = ()  # those of [groups] whose projects may be shared
    machine: Annotated[str, Meta(max_length=100)] = ""  # the host's name, if empty
    sync_seconds: Seconds = 60
    search_seconds: Annotated[float, Meta(ge=0.1, le=20)] = 2


class Config(Section, frozen=True):
    sources: Sources = field(default_factory=Sources)
    recall: Recall = field(default_factory=Recall)
    groups: dict[str, tuple[Folder, ...]] = field(default_factory=dict)
    redaction: Redaction = field(default_factory=Redaction)
    dedupe: Dedupe = field(default_factory=Dedupe)
    model: Model = field(default_factory=Model)
    index: Index = field(default_factory=Index)
    schedule: Schedule = field(default_factory=Schedule)
    brain: Brain = field(default_factory=Brain)


class ConfigError(BridgedError):
    code = "bad_config"


def load(path: str) -> Config:
    if not os.path.exists(path):
        return Config()
    try:
        with open(path, "rb") as file:
            text = decode(file.read())
        return msgspec.convert(tomllib.loads(text), Config, strict=False)
    except OSError as error:
        raise ConfigError(f"{path} can't be read: {error.strerror}") from None
    except RecursionError:
        raise ConfigError(f"{path} is nested too deeply to be a bridged config") from None
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path} is not valid TOML: {error}{_key_at(text, str(error))}") from None
    except msgspec.ValidationError as error:
        raise ConfigError(f"{path}: {explain_invalid(error, Config, 'key')}") from None


def _key_at(text: str, complaint: str) -> str:
    """Names the key on the line that tomllib complains of. The value stays out of it, and so out of the log."""
    number = complaint.partition("at line ")[2].partition(",")[0]
    line = text.rstrip("\n").split("\n")[-1] if not number.isdigit() else text.split("\n")[int(number) - 1]
    key, equals, _ = line.partition("=")
    if not equals:
        return '; write each setting as key = "value", under its [section]'
    return f", at key `{key.strip()}`; give it once, with text in straight quotes and true or false in lower case"
