"""What a conversation has been through, from the tail of its transcript. One that is missing tells nothing."""

import os
from collections.abc import Callable
from dataclasses import dataclass

from bridged.agents.agent import Agent
from bridged.agents.step import Step
from bridged.host.paths import head_of

_TURN_BYTES = 1 << 20
_READING_BYTES = 4 << 20
_REQUESTS = 2  # the last one may itself be "ok do it"
_ENOUGH_OF_AN_ANSWER = 300  # characters; before a shorter one, what was said between tool calls counts too


@dataclass(frozen=True)
class LastTurn:
    requests: tuple[str, ...] = ()  # the latest first
    answer: str = ""


def last_turn(agent: Agent, transcript: str, is_withheld: Callable[[Step], bool]) -> LastTurn:
    """Nothing of a pause counts, nor does what came before an answer that was given in one."""
    requests: list[str] = []
    answer = ""
    for line in reversed(_tail(transcript, 0, _TURN_BYTES)[0]):
        for step in reversed(_steps_in(agent, line)):
            if step.kind not in ("answer", "prompt", "aside", "script"):
                continue
            if is_withheld(step):
                if answer or step.kind == "answer":
                    return LastTurn(tuple(requests), answer)
            elif step.kind == "answer" and not requests and len(answer) < _ENOUGH_OF_AN_ANSWER:
                answer = answer if answer.startswith(step.text) else f"{step.text}\n\n{answer}".strip()  # written twice
            elif step.kind != "answer" and answer:
                requests.append(step.text)
        if len(requests) >= _REQUESTS:
            break
    return LastTurn(tuple(requests), answer)


def notes_seen(agent: Agent, transcript: str, start: int) -> tuple[list[str], int]:
    """The markdown files that the model has been shown from that offset on, and still has; and the next offset."""
    lines, end = _tail(transcript, start, _READING_BYTES)
    paths: list[str] = []
    for step in (step for line in lines if b'.md"' in line or b"compact" in line for step in _steps_in(agent, line)):
        if step.kind == "compaction":
            paths.clear()
        elif step.kind in ("read", "edit") and step.text.endswith(".md"):
            paths.append(step.text)
    return paths, end


def first_folder(agent: Agent, transcript: str) -> str:
    rows = map(agent.row_in, head_of(transcript, _TURN_BYTES).split(b"\n"))
    return next((row.cwd for row in rows if row and os.path.isabs(row.cwd) and "\0" not in row.cwd), "")


def began(agent: Agent, transcript: str) -> float:
    steps = (step for line in head_of(transcript, _TURN_BYTES).split(b"\n") for step in _steps_in(agent, line))
    return next((step.time for step in steps if step.time), 0)


def _steps_in(agent: Agent, line: bytes) -> list[Step]:
    row = agent.row_in(line)
    return [step for step in row.steps if not step.is_subagent] if row else []


def _tail(path: str, start: int, most: int) -> tuple[list[bytes], int]:
    """Its last lines, of which the first and the last may be cut; and where the last whole one ends."""
    try:
        if os.path.isfile(path):
            with open(path, "rb") as file:
                size = file.seek(0, os.SEEK_END)
                start = file.seek(max(start if start <= size else 0, size - most))
                data = file.read(most)
            return data.split(b"\n"), start + data.rfind(b"\n") + 1
    except OSError:
        pass
    return [], start
