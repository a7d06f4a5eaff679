"""Random conversations of three agents: transcripts that grow and go, rules, and the events that clients would send.

All that is said to an agent has its name with "ish" in it, so that it shows wherever it turns up.
"""

import json
import random

from test_agents_history import ASKED, agree, append, lay
from transcripts import Transcript
from turmoil import WORDS

from bridged.conversations.consent import SHARING

QUICKLY_QUIET = "[conversations]\nquiet_seconds = 1\n"
AGENTS = ("claude", "codex", "gemini")
_MOST, _MOST_RULES = 30, 12
_WISH = "Please add a test for this fix"
_FOR_ALL = {
    "Use pnpm in src.": {"avoid_commands": ["npm install *"], "paths": ["src/**"]},
    "Wait for an event, and never sleep.": {"avoid_code": ["time.sleep("]},
    "Answer in short sentences.": {"at": ["start"]},
    "Run the linter.": {"at": ["finishing"]},
}


def _events(agent, rng, folder):
    """By the kind of moment, in the agent's own terms."""
    word, is_gemini = rng.choice(WORDS), agent == "gemini"
    asked, before, after = ("UserPromptSubmit", "PreToolUse", "PostToolUse")
    if is_gemini:
        asked, before, after = "BeforeAgent", "BeforeTool", "AfterTool"
    path, error = f"{folder}/src/{word}.py", f"bash: {word}: command not found"
    edit = {"file_path": path, "old_string": word, "new_string": "time.sleep(1)"}
    edit = {"tool_name": "replace" if is_gemini else "Edit", "tool_input": edit}
    if agent == "codex":
        edit = {"tool_name": "apply_patch", "tool_input": {"command": f"*** Update File: {path}\n+time.sleep(1)"}}

    def shell(command):
        return {"tool_name": "run_shell_command" if is_gemini else "Bash", "tool_input": {"command": command}}

    failure = {
        "claude": ("PostToolUseFailure", {"error": f"Exit code 127\n{error}"}),
        "codex": (after, {"tool_response": error}),
        "gemini": (after, {"tool_response": {"llmContent": f"Output: {error}\nExit Code: 127"}}),
    }[agent]
    events = {
        "start": ("SessionStart", {"source": rng.choice(["startup", "startup", "clear", "compact", "resume"])}),
        "prompt": (asked, {"prompt": f"where is the {word} kept for the {rng.choice(WORDS)}"}),
        "repeat": (asked, {"prompt": f"{_WISH}."}),
        "takeover": (asked, {"prompt": f"continue what I was doing in {rng.choice(AGENTS)}"}),
        "command": (before, shell(f"npm install {word}")),
        "commit": (before, shell(f"git commit -m {word}")),
        "edit": (before, edit),
        "edited": (after, edit),
        "output": (after, shell(f"ls {word}")),
        "failure": (failure[0], shell(f"{word} --all") | failure[1]),
    }
    if agent == "claude":
        events["subagent"] = ("SubagentStart", {"agent_id": word, "agent_type": "Explore"})
        events["read"] = (after, {"tool_name": "Read", "tool_input": {"file_path": path}})
        events["end of reply"] = ("PostToolBatch", {})
    return events


class Chatter:
    """It keeps its own account of the transcripts, of acknowledged rules, and of what the hook has done."""

    def __init__(self, home, seed):
        self.home, self.rng, self.transcripts = home, random.Random(seed), []
        self.rules, self.worded, self.held, self.crossed = {}, 0, set(), []
        agree(home, *AGENTS)

    def add_rules(self):
        for content, cues in _FOR_ALL.items():
            self.home.call("remember", kind="pattern", content=content, metadata=cues, **{"global": True})

    def words(self, count):
        return " ".join(self.rng.choices(WORDS, k=count))

    def change_rules(self, client):
        """A rule leaves the account before it is changed, since a kill may fall on either side of the change."""
        rng, self.worded = self.rng, self.worded + 1
        text, step = f"Keep {self.words(3)} in bay {self.worded}.", rng.choice(["store", "lines", "headless", "change"])
        if len(self.rules) > _MOST_RULES:
            del self.rules[id := rng.choice(sorted(self.rules))]
            client.forget(id)
        elif step == "change" and self.rules:
            old, state = self.rules.pop(id := rng.choice(sorted(self.rules)))
            if state == "not adopted":
                self.rules[client.call("adopt", id=id)["id"]] = old, "in force"
            else:
                self.rules[client.call("reword", id=id, content=text)["id"]] = text, state
        elif step == "lines":
            [stored] = client.call("remember_all", lines=json.dumps({"content": text, "at": "finishing"}))["memories"]
            self.rules[stored["id"]] = text, "in force"
        else:
            stored = client.remember("pattern", content=text, metadata={"at": ["start"]}, headless=step == "headless")
            self.rules[stored["id"]] = text, "not adopted" if step == "headless" else "in force"

    def change_transcripts(self):
        rng = self.rng
        if len(self.transcripts) > _MOST:
            self.transcripts.pop(rng.randrange(_MOST)).path.unlink()
        if not self.transcripts or rng.random() < 0.3:
            self.transcripts.append(self._begun(rng.choice(AGENTS), f"p{rng.randrange(3)}"))
        talk, tool = rng.choice(self.transcripts), rng.choice(WORDS)
        if isinstance(talk, Transcript):
            talk.prompt(f"{self.words(8)} claudeish").edit(f"src/{tool}.py").answer(f"claudeish {self.words(30)}")
            if rng.random() < 0.3:
                talk.failed(f"{tool} --all", f"bash: {tool}: command not found", 127).ran(f"uv run {tool} --all")
        else:  # it may stop in the middle of a line
            cut = rng.randrange(8000)
            append(talk, talk.rest[:cut])
            talk.rest = talk.rest[cut:]

    def _begun(self, agent, project):
        """It opens with the wish and the failure that all of this agent's have, which make a nudge and a trap."""
        wish, command, error = f"{_WISH}, {agent}ish.", f"{agent}ish --all", f"bash: {agent}ish: command not found"
        if agent == "claude":
            return Transcript(self.home, project).prompt(wish).failed(command, error, 127)
        changes = [
            (ASKED, wish),
            ("test sh check.sh", "test make"),
            ("sh check.sh", command),
            ("error: SHOP_ENV is not set", error),
            ("VAT is now", f"{agent}ish {self.words(20)}"),
        ]
        return lay(self.home, f"{agent}-main", *changes, project=project, until="SHOP_ENV=test")

    def send_event(self, client, rng):
        """It may be called from several threads."""
        agent, session = rng.choice(AGENTS), rng.randrange(700)
        folder = self.home.workdir(f"p{session % 3}")
        events = _events(agent, rng, folder)
        kind = rng.choice(sorted(events))
        for each in ["edited"] * (kind == "commit") + [kind]:
            name, fields = events[each]
            output = self._hook(client, agent, name, folder, f"{agent}-{session}", **fields)
        self.held |= {(agent, kind)} if '"deny"' in output else set()
        self._overhear(agent, output)

    def search(self, client, rng):
        agent = rng.choice(AGENTS)
        found = client.search(f"{rng.choice(WORDS)} test", kind="conversation", for_agent=True, readers=[agent])
        self._overhear(agent, str(found))

    def _hook(self, client, agent, name, folder, session, **fields):
        event = {"hook_event_name": name, "cwd": str(folder), "session_id": session, **fields}
        return client.call("hook", event=json.dumps(event), agent=agent)["output"]

    def _overhear(self, agent, text):
        self.crossed += [(other, agent, text) for other in AGENTS if other != agent and f"{other}ish" in text]

    def assert_rules_are_kept(self):
        self.home.settle()
        listed = {rule["id"]: (rule["text"], rule["state"]) for rule in self.home.call("rules", "p0")["rules"]}
        assert {id: listed.get(id) for id in self.rules} == self.rules

    def assert_all_is_indexed(self):
        self.home.call("import", conversations=True)
        listed = self.home.call("list", kind="conversation", limit=1000)["memories"]
        assert sorted(each["path"] for each in listed) == sorted(str(each.path) for each in self.transcripts)

    def assert_nothing_crosses_until_it_is_agreed(self):
        """The last part shows that a crossing would have been seen."""
        assert self.crossed == []
        self.transcripts += [self._begun(agent, "p0") for agent in AGENTS * 2]
        self.home.call("import", conversations=True)

        def heard(agent, session):
            with self.home.client() as client:
                said = self._hook(client, agent, "SessionStart", self.home.workdir("p0"), session, source="startup")
            return [other for other in AGENTS if f"{other}ish" in said]

        assert [heard(agent, f"{agent} before") for agent in AGENTS] == [[agent] for agent in AGENTS]
        agree(self.home, SHARING)
        assert [heard(agent, f"{agent} after") for agent in AGENTS] == [[*AGENTS]] * 3
