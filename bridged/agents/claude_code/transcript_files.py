"""Where Claude Code keeps transcripts, in each of the layouts that it has had."""

import os
from collections.abc import Iterator

from bridged.agents.agent import MEMORY_FOLDER
from bridged.agents.claude_code.slugs import projects_folder
from bridged.agents.step import Transcript

ENDING = ".jsonl"


def transcripts_in(claude: str) -> Iterator[Transcript]:
    top = projects_folder(claude)
    for project in _listed(top):
        for entry in _listed(project.path):
            name = f"{project.name}/{entry.name}"
            if entry.name.endswith(ENDING):
                is_subagent = entry.name.startswith("agent-")
                session = "" if is_subagent else entry.name.removesuffix(ENDING)
                yield Transcript(entry.path, name, project.name, session, is_subagent)
            elif entry.name != MEMORY_FOLDER:
                for folder, _, files in os.walk(os.path.join(entry.path, "subagents")):
                    for path in (os.path.join(folder, file) for file in files if file.endswith(ENDING)):
                        yield Transcript(path, path[len(top) + 1 :], project.name, entry.name, True)


def _listed(folder: str) -> list[os.DirEntry[str]]:
    try:
        return [entry for entry in os.scandir(folder) if not entry.name.startswith(".")]
    except OSError:
        return []
