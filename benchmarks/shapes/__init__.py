"""Model-labelled texts with secrets in them, and look-alikes with none.

A file has one shape a line, under `## ` headings. `«…»` marks a secret, and a line with none must be left alone.
`‹hex32›` stands for 32 characters drawn from that alphabet, so that no file holds a string shaped like a key, and
`«hex32»` is short for `«‹hex32›»`. `⏎` is a line break and `␛` the escape character.

In `conversations/`, ` ¶ ` parts the steps, each opens with `user: `, `agent: `, `run: ` or `output: `, and `〃` repeats
the first secret.
"""

import re
import string
import uuid
from dataclasses import dataclass
from pathlib import Path
from random import Random

from bridged.agents.step import Step, StepKind
from bridged.conversations.hindsight import Hindsight
from bridged.secrets import Secrets

_KINDS: dict[str, StepKind] = {"user": "prompt", "agent": "answer", "run": "command", "output": "result"}
_ALNUM = string.ascii_letters + string.digits
_ALPHABETS = {
    "alnum": _ALNUM,
    "base": _ALNUM + "+/",
    "url": _ALNUM + "-_",
    "hex": "0123456789abcdef",
    "HEX": "0123456789ABCDEF",
    "lower": string.ascii_lowercase + string.digits,
    "upper": string.ascii_uppercase + string.digits,
    "digits": string.digits,
    "symbols": _ALNUM + "!#$%&()*+,-./:;<=>?@[]^_{|}~",
    "django": string.ascii_lowercase + string.digits + "!@#$%^&*(-_=+)",
}
_WORDS = "amber badger cactus dragon falcon garden harbor island jungle lantern marble otter pepper summer".split()  # noqa: SIM905
_GENERATOR = rf"(?:{'|'.join(_ALPHABETS)})\d+|uuid|human|words|word"


def _chosen_by_a_person(random: Random) -> str:
    word, other = random.sample(_WORDS, 2)
    number, symbol = random.choice([7, 42, 123, 1984, 2024]), random.choice("!@#$*")
    disguised = word.title().translate(str.maketrans("aeio", "4310"))
    return random.choice(
        [
            f"{word}{number}",
            f"{word.title()}{number}{symbol}",
            f"{word.title()}{symbol}{number}",
            f"{word.title()}{other.title()}{number}",
            f"{disguised}{symbol}{other}",
        ]
    )


def _drawn(generator: str, random: Random) -> str:
    match generator:
        case "uuid":
            return str(uuid.UUID(int=random.getrandbits(128), version=4))
        case "human":
            return _chosen_by_a_person(random)
        case "words":
            return "-".join(random.sample(_WORDS, 4))
        case "word":
            return random.choice(_WORDS)
    alphabet = generator.rstrip(string.digits)
    return "".join(random.choices(_ALPHABETS[alphabet], k=int(generator[len(alphabet) :])))


@dataclass(frozen=True)
class Sample:
    text: str
    secrets: list[range]

    def is_right(self, findings) -> bool:
        """Whether every letter and digit of each secret is masked or, if there is no secret, nothing is."""
        if not self.secrets:
            return not findings
        masked = {at for finding in findings for at in range(finding.start, finding.end)}
        return all(at in masked or not self.text[at].isalnum() for secret in self.secrets for at in secret)


@dataclass(frozen=True)
class Shape:
    group: str
    template: str

    @property
    def has_secret(self) -> bool:
        return "«" in self.template

    def samples(self, count: int, seed: int = 0) -> list[Sample]:
        random = Random(f"{seed} {self.template}")
        return [self._sample(random) for _ in range(count)]

    def _sample(self, random: Random) -> Sample:
        template = re.sub(f"«({_GENERATOR})»", r"«‹\1›»", self.template).replace("⏎", "\n").replace("␛", "\x1b")
        text, secrets = "", []
        for index, part in enumerate(re.split("[«»]", re.sub("‹(.*?)›", lambda m: _drawn(m[1], random), template))):
            if index % 2:
                secrets.append(range(len(text), len(text) + len(part)))
            text += part
        return Sample(text, secrets)


def read_shapes(path: Path) -> list[Shape]:
    shapes, group = [], ""
    for line in path.read_text("utf-8").splitlines():
        if line.startswith("## "):
            group = line[3:]
        else:
            shapes.append(Shape(group, line))
    return shapes


def is_right_in_conversation(sample: Sample) -> bool:
    """Whether what is stored of it holds no secret or, if there is none, is unchanged."""
    values = [sample.text[secret.start : secret.stop] for secret in sample.secrets]
    text = sample.text.replace("〃", values[0]) if values else sample.text
    steps = [Step(_KINDS[who], words, "call") for who, _, words in (step.partition(": ") for step in text.split(" ¶ "))]
    hindsight = Hindsight()
    for step in steps:
        hindsight.learn(step)
    stored = [step.text for step in steps if step.kind != "result"]
    kept = list(map(Secrets(hindsight.secrets).redact, stored))
    if not values:
        return kept == stored
    parts = {part for value in values for part in (value, *re.findall(r"[^\W_]{5,}", value))}
    return not any(part in re.sub(r"\[REDACTED:\w+\]", " ", words) for part in parts for words in kept)
