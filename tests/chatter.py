"""Random conversations in a home: transcripts that grow and go, and the events that their client would send."""

import json
import random

from transcripts import Transcript
from turmoil import WORDS

QUICKLY_QUIET = "[conversations]\nquiet_seconds = 1\n"
_MOST = 30


class Chatter:
    def __init__(self, home, seed):
        self.home, self.rng, self.transcripts = home, random.Random(seed), []

    def add_rule(self):
        cues = {"avoid_commands": ["npm install *"], "paths": ["src/**"]}
        self.home.call("remember", kind="pattern", content="Use pnpm in src.", metadata=cues, **{"global": True})

    def words(self, count):
        return " ".join(self.rng.choices(WORDS, k=count))

    def change_transcripts(self):
        rng = self.rng
        if len(self.transcripts) > _MOST:
            self.transcripts.pop(rng.randrange(_MOST)).path.unlink()
        if not self.transcripts or rng.random() < 0.15:
            self.transcripts.append(Transcript(self.home, f"p{rng.randrange(3)}").prompt(self.words(6)))
        talk, tool = rng.choice(self.transcripts), rng.choice(WORDS)
        talk.prompt(self.words(8)).edit(f"src/{tool}.py").answer(self.words(30))
        if rng.random() < 0.3:
            talk.failed(f"{tool} --all", f"bash: {tool}: command not found", 127).ran(f"uv run {tool} --all")

    def send_event(self, client, rng):
        """Whether it held a command. It may be called from several threads."""
        word, folder = rng.choice(WORDS), self.home.workdir(f"p{rng.randrange(3)}")
        bash = {"tool_name": "Bash", "tool_input": {"command": rng.choice(["npm install", "ls", "make"]) + f" {word}"}}
        name, fields = rng.choice(
            [
                ("UserPromptSubmit", {"prompt": f"where is the {word} kept for the {rng.choice(WORDS)}"}),
                *[("PreToolUse", bash), ("PostToolUse", bash | {"tool_response": {"stdout": word}})] * 3,
                ("PostToolUse", {"tool_name": "Read", "tool_input": {"file_path": f"{folder}/src/{word}.py"}}),
                ("PostToolUseFailure", bash | {"error": f"Exit code 127\nbash: {word}: command not found"}),
                ("PostToolBatch", {}),
            ]
        )
        event = {"hook_event_name": name, "cwd": str(folder), "session_id": str(rng.randrange(2000)), **fields}
        return '"deny"' in client.call("hook", event=json.dumps(event))["output"]

    def assert_all_is_indexed(self):
        self.home.call("import", conversations=True)
        listed = self.home.call("list", kind="conversation", limit=1000)["memories"]
        assert sorted(each["path"] for each in listed) == sorted(str(each.path) for each in self.transcripts)
