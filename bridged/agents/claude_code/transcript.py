"""The rows of Claude Code's transcripts. The format is undocumented, so whatever is unknown is skipped."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

import msgspec

from bridged.agents.claude_code.prompts import typed_and_pasted
from bridged.agents.step import Row, Step, StepKind
from bridged.agents.surrogates import without_halves

EDITING_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_BOOKKEEPING = re.compile(
    r"api-request.*|file-history-.*|agent-.*|progress|summary|system|attachment|queue-operation|last-prompt|call-started"
    r"|tools-used|cost-state|atis-latch|permission-mode|mode|pr-link|custom-title|ai-title|tag|worktree-state"
)
_TEXTLESS_BLOCKS = ("tool_use", "tool_result", "thinking", "redacted_thinking", "image", "document")
_MAX_RESULT_BYTES = 1 << 20  # of a call that ended well; the client cuts a command's output long before this
_REFUSED = re.compile(
    r"The user doesn't want to|\[Request interrupted|Interrupted by user|User rejected|Permission (?:to use|for this)"
    r"|PreToolUse:|Hook \w+:|Claude requested permissions|This (?:Bash )?command (?:requires|contains)"
    r"|[^\n]{0,60}(?:blocked by hook|Sibling tool call errored|Cancelled: parallel)"
)
_REASON = re.compile(r"(?:the user said|the following reason for the rejection):\s*(.*)", re.DOTALL)
_ANSWERS = re.compile(r"User has answered your questions: (.*?)(?:\. You can now continue[^\n]*)?\Z", re.DOTALL)
_INJECTED = re.compile(r"<system-reminder>|<[\w-]+-hook>|<recalled-notes>|PostToolUse\w*:")
_WRAPPING = re.compile(r"\AExit code \d+\n|</?tool_use_error>")
_OWN_COMMAND = re.compile(r"<bash-input>(.*)</bash-input>", re.DOTALL)


class _Input(msgspec.Struct):
    command: Any = ""
    plan: Any = ""
    file_path: Any = ""
    notebook_path: Any = ""
    offset: Any = None
    limit: Any = None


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


class _Attachment(msgspec.Struct):
    type: str = ""
    prompt: Any = ""
    filename: Any = ""
    memories: Any = None


class _Row(msgspec.Struct, rename="camel"):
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
    is_meta: bool | None = False
    is_sidechain: bool | None = False
    is_compact_summary: bool | None = False
    is_api_error_message: bool | None = False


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
    where = (_seconds(row.timestamp), row.cwd or "", row.git_branch or "", bool(row.is_sidechain))
    steps = tuple(Step(kind, text, call, *where) for kind, text, call in told if text or call or kind == "compaction")
    return Row(steps, row.session_id or "", row.cwd or "", is_message, ("task", "Warmup", "") in told)


def path_in(arguments: dict[str, Any]) -> str:
    return str(arguments.get("file_path") or arguments.get("notebook_path") or "")


def is_partial(arguments: dict[str, Any]) -> bool:
    return bool(arguments.get("offset") or arguments.get("limit"))


def _seconds(stamp: object) -> float:
    try:
        return datetime.fromisoformat(str(stamp)).timestamp()
    except (ValueError, OverflowError):
        return 0


def _in_message(row: _Row) -> list[_Told]:
    if not isinstance(message := row.message, _Message) or (content := message.content) is None:
        raise ValueError("no message")
    blocks = [_Block("text", content)] if isinstance(content, str) else content
    if blocks and not any(map(_is_known, blocks)):
        raise ValueError("no known block")
    if row.is_meta or row.is_compact_summary or row.is_api_error_message or message.model == "<synthetic>":
        return []
    prose = _prose(blocks)
    if row.type == "assistant":
        said: list[_Told] = [("answer", prose, message.id or "")] if prose else []
        return said + [each for block in blocks if block.type == "tool_use" for each in _call(block)]
    outcomes = [each for block in blocks if block.type == "tool_result" for each in _outcome(block)]
    if own := _OWN_COMMAND.match(prose):
        return [("command", own[1].strip(), "")]
    return outcomes + list(_typed("task" if row.is_sidechain else "prompt", prose))


def _is_known(block: _Block) -> bool:
    return block.text is not None if block.type == "text" else block.type in _TEXTLESS_BLOCKS


def _in_bookkeeping(row: _Row) -> Iterator[_Told]:
    attachment = row.attachment or _Attachment()
    if not _BOOKKEEPING.fullmatch(row.type):
        raise ValueError("an unknown type")
    if row.operation == "enqueue":
        yield from _typed("queued", _prose(msgspec.convert(row.content or "", str | list[_Text])))
    elif attachment.type == "queued_command":
        yield from _typed("aside", _prose(msgspec.convert(attachment.prompt or "", str | list[_Text])))
    elif attachment.type == "relevant_memories" and isinstance(attachment.memories, list):
        yield from (("read", str(note.get("path")), "") for note in attachment.memories if isinstance(note, dict))
    elif attachment.type == "file":
        yield "read", str(attachment.filename), ""
    elif row.subtype == "compact_boundary":
        yield "compaction", "", ""


def _prose(content: str | Sequence[_Text] | None) -> str:
    if isinstance(content, str):
        return content.strip()
    return "\n".join(block.text or "" for block in content or () if block.type == "text").strip()


def _typed(kind: StepKind, text: str) -> Iterator[_Told]:
    typed, pasted = typed_and_pasted(text)
    yield kind, typed, ""
    yield "paste", pasted if kind != "queued" else "", ""


def _call(block: _Block) -> Iterator[_Told]:
    if not isinstance(given := block.input, _Input):
        return
    path = str(given.file_path or given.notebook_path or "")
    if block.name == "Bash" and given.command:
        yield "command", str(given.command), block.id
    elif block.name in EDITING_TOOLS and path:
        yield "edit", path, block.id
    elif block.name == "Read" and path and not (given.offset or given.limit):
        yield "read", path, block.id
    elif block.name == "ExitPlanMode":
        yield "answer", str(given.plan or ""), ""


def _outcome(block: _Block) -> Iterator[_Told]:
    is_wanted = (block.is_error or len(block.content) <= _MAX_RESULT_BYTES) and memoryview(block.content)[0] != ord("{")
    text = _INJECTED.split(_prose(_CONTENT.decode(block.content)) if is_wanted else "", 1)[0].strip()
    if block.is_error and _REFUSED.match(text.removeprefix("<tool_use_error>")):
        yield "refusal", "", block.tool_use_id
        if text.startswith("The user") and (reason := _REASON.search(text)):
            yield from _typed("aside", reason[1])
        return
    yield "error" if block.is_error else "result", _WRAPPING.sub("", text).strip(), block.tool_use_id
    if answers := _ANSWERS.match(text):
        yield "aside", answers[1], ""
