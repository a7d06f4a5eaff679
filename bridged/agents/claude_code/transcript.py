"""Claude Code's transcripts, and their rows. The format is undocumented, so whatever is unknown is skipped."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from bridged.agents.agent import MEMORY_FOLDER
from bridged.agents.claude_code.prompts import command_in, typed_and_pasted
from bridged.agents.claude_code.slugs import projects_folder
from bridged.agents.moment import without_halves
from bridged.agents.step import WORDLESS, Row, Step, StepKind, Transcript, entered_by, seconds

EDITING_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_BOOKKEEPING = re.compile(
    r"api-request.*|file-history-.*|agent-.*|progress|summary|system|attachment|queue-operation|last-prompt|call-started"
    r"|tools-used|cost-state|atis-latch|permission-mode|mode|pr-link|custom-title|ai-title|tag|worktree-state"
    r"|bridge-session"
)
_TEXTLESS_BLOCKS = ("tool_use", "tool_result", "thinking", "redacted_thinking", "image", "document")
_MAX_RESULT_BYTES = 1 << 20  # of a call that ended well; the client cuts a command's output long before this
# Earlier clients have no field for a refusal, its reason or an answer to a question, so their wording has to do.
_REFUSED = re.compile(
    r"The user doesn't want to|\[Request interrupted|Interrupted by user|User rejected|Permission (?:to use|for this)"
    r"|PreToolUse:|Hook \w+:|Claude requested permissions|This (?:Bash )?command (?:requires|contains)"
    r"|[^\n]{0,60}(?:blocked by hook|Sibling tool call errored|Cancelled: parallel|bridged held|, so auto mode)"
)
_REASON = re.compile(r"(?:the user said|the following reason for the rejection):\s*(.*)", re.DOTALL)
_ANSWERS = re.compile(r"User has answered your questions: (.*?)(?:\. You can now continue[^\n]*)?\Z", re.DOTALL)
_INJECTED = re.compile(r"<system-reminder>|<[\w-]+-hook>|<recalled-notes>|PostToolUse\w*:")
_WRAPPING = re.compile(r"\AExit code \d+\n?|</?tool_use_error>")
_ENDED = re.compile(
    r"<task-notification>.{0,200}?<tool-use-id>([\w-]+)</.{0,800}?<status>(\w+)</status>\s*(?:<summary>([^<]*))?",
    re.DOTALL,
)
_OWN_COMMAND = re.compile(r"<bash-input>(.*)</bash-input>", re.DOTALL)
_PRINTED = "<local-command-std"
ENDING = ".jsonl"


class _Input(msgspec.Struct):
    command: Any = ""
    plan: Any = ""
    file_path: Any = ""
    notebook_path: Any = ""
    path: Any = ""
    prompt: Any = ""
    offset: Any = None
    limit: Any = None
    content: Any = None
    new_string: Any = None
    edits: Any = None
    element: Any = None
    selector: Any = None
    name: Any = None
    text: Any = None
    value: Any = None
    fields: Any = None


class _Result(msgspec.Struct, rename="camel"):
    answers: Any = None
    annotations: Any = None
    background_task_id: Any = None


class _Text(msgspec.Struct):
    type: str = ""
    text: str | None = None


class _Block(_Text):
    id: str = ""
    name: str = ""
    input: _Input | str | None = None
    tool_use_id: str = ""
    is_error: bool | None = False
    content: msgspec.Raw = msgspec.Raw(b"null")


class _Message(msgspec.Struct):
    content: str | list[_Block] | None = None
    id: str | None = ""
    model: str | None = ""


class _Sent(msgspec.Struct, rename="camel", kw_only=True):
    """What says who sent a prompt."""

    origin: Any = None
    prompt_source: Any = None
    is_meta: bool | None = False

    @property
    def is_the_clients(self) -> bool:
        is_foreign = isinstance(self.origin, dict) and self.origin.get("kind") != "human"
        return bool(self.is_meta) or is_foreign or self.prompt_source == "system"


class _Attachment(_Sent):
    type: str = ""
    prompt: Any = ""
    filename: Any = ""
    memories: Any = None


class _Row(_Sent):
    type: str
    subtype: str | None = ""
    operation: str | None = ""
    message: _Message | str | None = None
    content: Any = ""
    attachment: _Attachment | None = None
    timestamp: Any = ""
    session_id: str | None = ""
    cwd: str | None = ""
    git_branch: str | None = ""
    is_sidechain: bool | None = False
    is_compact_summary: bool | None = False
    is_api_error_message: bool | None = False
    entrypoint: Any = ""
    parent_uuid: Any = ""
    leaf_uuid: Any = ""
    custom_title: Any = ""
    ai_title: Any = ""
    pr_url: Any = ""
    tool_denial_kind: Any = None
    user_feedback: Any = None
    tool_use_result: _Result | str | list[msgspec.Raw] | float | bool | None = None

    @property
    def is_scripted(self) -> bool:
        return str(self.entrypoint).startswith("sdk") or self.prompt_source == "sdk"


_ROW, _CONTENT = msgspec.json.Decoder(_Row), msgspec.json.Decoder(str | list[_Block] | None)
_Told = tuple[StepKind, str, str]


def row_in(line: bytes) -> Row | None:
    return _decoded(line) or _decoded(without_halves(line))


def _decoded(line: bytes) -> Row | None:
    try:
        row = _ROW.decode(line)
        is_message = row.type in ("user", "assistant")
        told = _in_message(row) if is_message else list(_in_bookkeeping(row))
    except (ValueError, RecursionError, msgspec.DecodeError):
        return None
    where = (seconds(row.timestamp), row.cwd or "", row.git_branch or "", bool(row.is_sidechain))
    steps = tuple(Step(kind, text, call, *where) for kind, text, call in told if text or call or kind in WORDLESS)
    starts_a_turn = is_message and any(step.kind in ("prompt", "slash", "script") for step in steps)
    content = row.message.content if isinstance(row.message, _Message) else None
    calls = [block.input for block in content if isinstance(block.input, _Input)] if isinstance(content, list) else []
    return Row(
        steps,
        row.session_id or "",
        row.cwd or "",
        is_message,
        opens_stub=("task", "Warmup", "") in told,
        asked_after=str(row.parent_uuid or "") if starts_a_turn else "",
        tip=str(row.leaf_uuid or "") if row.type == "last-prompt" else "",
        entered=tuple(each for given in calls for each in entered_by(msgspec.structs.asdict(given))),
    )


def path_in(arguments: dict[str, Any]) -> str:
    return str(arguments.get("file_path") or arguments.get("notebook_path") or "")


def is_partial(arguments: dict[str, Any]) -> bool:
    return bool(arguments.get("offset") or arguments.get("limit"))


def _in_message(row: _Row) -> list[_Told]:
    if not isinstance(message := row.message, _Message) or (content := message.content) is None:
        raise ValueError("no message")
    blocks = [_Block("text", content)] if isinstance(content, str) else content
    if blocks and not any(map(_is_known, blocks)):
        raise ValueError("no known block")
    if row.is_compact_summary or row.is_api_error_message or message.model == "<synthetic>":
        return []
    prose = _prose(blocks)
    if row.type == "assistant":
        said: list[_Told] = [("answer", prose, message.id or "")] if prose else []
        return said + [each for block in blocks if block.type == "tool_use" for each in _call(block)]
    outcomes = [each for block in blocks if block.type == "tool_result" for each in _outcome(block, row)]
    if prose.startswith(_PRINTED):
        return [("local", "", "")]
    if own := _OWN_COMMAND.match(prose):
        return [("command", own[1].strip(), "")]
    return outcomes + list(_sent("task" if row.is_sidechain else "prompt", prose, row, row))


def _is_known(block: _Block) -> bool:
    return block.text is not None if block.type == "text" else block.type in _TEXTLESS_BLOCKS


def _in_bookkeeping(row: _Row) -> Iterator[_Told]:
    attachment = row.attachment or _Attachment()
    if not _BOOKKEEPING.fullmatch(row.type):
        raise ValueError("an unknown type")
    if row.operation == "enqueue":
        yield from _typed("queued", _prose(msgspec.convert(row.content or "", str | list[_Text])))
    elif attachment.type == "queued_command":
        yield from _sent("aside", _prose(msgspec.convert(attachment.prompt or "", str | list[_Text])), attachment, row)
    elif attachment.type == "relevant_memories" and isinstance(attachment.memories, list):
        yield from (("read", str(note.get("path")), "") for note in attachment.memories if isinstance(note, dict))
    elif attachment.type == "file":
        yield "read", str(attachment.filename), ""
    elif row.subtype == "local_command" and str(row.content).startswith(_PRINTED):
        yield "local", "", ""
    elif row.subtype == "compact_boundary":
        yield "compaction", "", ""
    elif row.type == "pr-link":
        yield "pull", str(row.pr_url or ""), ""
    elif row.type in ("custom-title", "ai-title"):
        yield "name" if row.custom_title else "title", str(row.custom_title or row.ai_title or ""), ""


def _prose(content: str | Sequence[_Text] | None) -> str:
    if isinstance(content, str):
        return content.strip()
    return "\n".join(block.text or "" for block in content or () if block.type == "text").strip()


def _sent(kind: StepKind, text: str, sent: _Sent, row: _Row) -> Iterator[_Told]:
    """What reaches the model as the user's words, whoever wrote it."""
    if ended := _ENDED.match(text):
        outcome: StepKind = "result" if ended[2] == "completed" else "error" if ended[2] == "failed" else "refusal"
        yield outcome, ended[3] or "", ended[1]
    elif sent.is_the_clients or row.is_the_clients:
        yield "unqueued", typed_and_pasted(text)[0], ""
    elif kind == "prompt" and (command := command_in(text)) and not any(typed_and_pasted(text)):
        yield "script" if row.is_scripted else "slash", command, ""
    else:
        yield from _typed("script" if row.is_scripted and kind != "task" else kind, text)


def _typed(kind: StepKind, text: str) -> Iterator[_Told]:
    typed, pasted = typed_and_pasted(text)
    yield kind, typed and f"{command_in(text)} {typed}".lstrip(), ""
    yield "paste", pasted if kind != "queued" else "", ""


def _call(block: _Block) -> Iterator[_Told]:
    if not isinstance(given := block.input, _Input):
        return
    path = str(given.file_path or given.notebook_path or "")
    if block.name == "Bash" and given.command:
        yield "command", str(given.command), block.id
    elif block.name in EDITING_TOOLS and path:
        yield "edit", path, block.id
    elif block.name == "Read" and path:
        yield "skim" if given.offset or given.limit else "read", path, block.id
    elif block.name == "ExitPlanMode":
        yield "answer", str(given.plan or ""), ""
    elif given.path or given.prompt:
        yield "errand", f'"{given.path}/"' if given.path else str(given.prompt), block.id


def _outcome(block: _Block, row: _Row) -> Iterator[_Told]:
    is_wanted = (block.is_error or len(block.content) <= _MAX_RESULT_BYTES) and memoryview(block.content)[0] != ord("{")
    text = _INJECTED.split(_prose(_CONTENT.decode(block.content)) if is_wanted else "", 1)[0].strip()
    result = row.tool_use_result if isinstance(row.tool_use_result, _Result) else _Result()
    if row.tool_denial_kind or (block.is_error and _REFUSED.match(text.removeprefix("<tool_use_error>"))):
        yield "refusal", "", block.tool_use_id
        if isinstance(row.user_feedback, str):
            yield from _typed("aside", row.user_feedback)
        elif text.startswith("The user") and (reason := _REASON.search(text)):
            yield from _typed("aside", reason[1])
    elif not result.background_task_id:  # it has only begun, and a notification will say how it ended
        yield "error" if block.is_error else "result", _WRAPPING.sub("", text).strip(), block.tool_use_id
        if isinstance(result.answers, dict):
            yield "aside", ", ".join(_answered(question, result) for question in result.answers), ""
        elif answers := _ANSWERS.match(text):
            yield "aside", answers[1], ""


def _answered(question: str, result: _Result) -> str:
    """With what the user typed beside the choice."""
    beside = result.annotations.get(question) if isinstance(result.annotations, dict) else None
    notes = beside.get("notes") if isinstance(beside, dict) else None
    answer = result.answers[question]
    return f'"{question}"="{answer}"' + (f" ({notes})" if notes and notes != answer else "")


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
