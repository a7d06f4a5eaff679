"""The parsers of our own, on input that nobody would write. Those in text/ have their properties in test_text.py."""

import contextlib
import json

import msgpack
import pytest
from hypothesis import given
from hypothesis import strategies as st
from test_text import markdown

from bridged import BadRequest, BridgedError
from bridged.agents.claude_code.events import EVENTS
from bridged.index.document import Document, parse_note
from bridged.index.prepared import prepare
from bridged.markdown.links import links_in
from bridged.projects.registry import Projects
from bridged.store.memory_db import MemoryDb
from bridged.text.chunks import Span
from bridged.text.excerpts import excerpt
from bridged.text.prompts import pieces
from bridged.transfer.records import SHAPES
from bridged.transfer.restore import restore
from bridged.wire import protocol
from bridged.wire.operation import declared
from bridged.wire.records import Context

ARGUMENTS = {name: operation.arguments for name, operation in declared().items()}
scalars = st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.floats() | st.text(max_size=12)
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
    max_leaves=6,
)
READ_ONLY = [
    "search",
    "show",
    "list",
    "related",
    "status",
    "lessons",
    "recall",
    "recalls",
    "history",
    "projects",
    "hook",
]


@given(st.binary(max_size=64) | values.map(lambda value: msgpack.packb(value)))
def test_a_frame_is_a_map_or_a_bad_request(body):
    with contextlib.suppress(BadRequest):
        assert isinstance(protocol.decode(body), dict)


@given(st.data())
def test_no_arguments_cause_an_internal_error(samples, data):
    op = data.draw(st.sampled_from(READ_ONLY))
    names = st.sampled_from(ARGUMENTS[op].__struct_fields__ + Context.__struct_fields__)
    required = dict.fromkeys({"query", "id", "task", "prompt", "event"} & set(ARGUMENTS[op].__struct_fields__), "x")
    try:
        samples.call(
            op, **required | data.draw(st.dictionaries(names, values | st.text().map("/".__add__), max_size=2))
        )
    except BridgedError as error:
        assert error.code in ("bad_request", "not_found"), error


ODD = [
    "a\ud83d/b.md",
    "",
    "\0",
    "\ud83d",
    "~\0.md",
    "/a\0.md",
    "/\ud83d/a.md",
    "cat ~\ud83d.md",
    "cat '~\0.md'",
    "x/" * 3000 + ".md",
]
odd = st.sampled_from([*ODD, "the upload test fails at random in CI", "tests/test_upload.py", "ok, do it"])


@given(
    st.sampled_from(list(EVENTS)),
    st.sampled_from(["Bash", "Read", "Write", "Agent", "mcp__bridged__memory_read", "mcp__b__agentdb_skill_create"]),
    st.fixed_dictionaries(dict.fromkeys(("command", "file_path", "content", "id", "prompt"), odd | values)),
    st.fixed_dictionaries(dict.fromkeys(("session_id", "transcript_path", "prompt", "error", "tool_use_id"), odd)),
    odd | values,
)
def test_no_event_causes_an_error(samples, name, tool, arguments, fields, response):
    event = {"hook_event_name": name, "tool_name": tool, "tool_input": arguments, "tool_response": response, **fields}
    output = samples.call("hook", event=json.dumps(event | {"cwd": str(samples.workdir("shop"))}))["output"]
    assert not output or json.loads(output)["hookSpecificOutput"]["hookEventName"] == name


@pytest.mark.parametrize("text", ODD, ids=lambda text: ascii(text[:20]))
def test_nor_does_a_path_or_an_id_that_cannot_be(samples, text):
    arguments = {"command": f"cat {text} | make", "file_path": text, "content": "Never.", "id": text}
    event = {"cwd": str(samples.workdir("shop")), "tool_input": arguments, "tool_response": f"Error: {text}"}
    for tool in ("Bash", "Read", "Write", "mcp__bridged__memory_read"):
        samples.call("hook", event=json.dumps(event | {"hook_event_name": "PostToolUse", "tool_name": tool}))
    prompt = {"hook_event_name": "UserPromptSubmit", "prompt": "the upload test fails at random in CI"}
    samples.call("hook", event=json.dumps(event | prompt | {"session_id": text}))
    assert samples.recalled(prompt["prompt"]) == ["flaky-upload-test.md"]


@given(
    st.sampled_from(["prompt", "command", "file", "error"]),
    markdown | st.sampled_from([text for text in ODD if text.isascii()]),
)
def test_any_text_can_be_tried_as_any_moment(samples, moment, text):
    with contextlib.suppress(BadRequest):
        assert len(samples.call("recall", "shop", **{moment: text})["context"]) <= 4000


@given(markdown | st.lists(st.sampled_from(["[[", "]]", "](", ".md)", "a", "`", "\n", "%", "|", "#"])).map("".join))
def test_any_text_is_indexed_and_its_links_are_on_its_lines(text):
    prepared = prepare(Document("n1", "note", "claude-code", "p", parse_note(text), 0, "/a.md"))
    assert len(prepared.chunks) == len(prepared.terms) >= 1
    assert all(1 <= link.line <= text.count("\n") + 1 for link in links_in(text))
    assert all(piece in text for piece in pieces(text))


@given(st.data())
def test_a_mangled_export_line_is_restored_or_named(tmp_path_factory, data):
    shape = data.draw(st.sampled_from(SHAPES))
    plausible = st.sampled_from(["p1", "pattern", "/x", 1, {"content": "x"}, "muted", "fold"]) | values
    line = {"record": shape.__struct_config__.tag} | {name: data.draw(plausible) for name in shape.__struct_fields__}
    path = tmp_path_factory.getbasetemp() / "mangled.jsonl"
    path.write_text('{"record": "bridged-export", "format": 1}\n' + json.dumps(line))
    projects = Projects(str(path.parent), memory := MemoryDb(":memory:"), lambda: None, lambda: None)
    result, _ = restore(memory, projects, path, (), connected=False)
    assert result.memories + result.records + len(result.skipped) == 1


@pytest.mark.parametrize(
    "piece",
    [
        "a",
        "word ",
        "[[a]] ",
        "[[",
        "](",
        "`",
        "a_b-c/",
        "A.",
        "\n",
        "# h\n",
        "```\n",
        "- x\n",
        "語",
        " ",
        "---\n",
        "a: b\n",
        "a\n\n",
        "\u0301\u0316",
        "\uff9e\u0301",
        "> # ```[[a]]\nb\n",
    ],
    ids=repr,
)
def test_a_file_of_one_piece_repeated_does_not_hang(piece):
    """At this size, anything quadratic would take minutes."""
    text = "---\n" + piece * (200_000 // len(piece))
    chunks = prepare(Document("n1", "note", "claude-code", "p", parse_note(text), 0, "/a.md")).chunks
    assert chunks
    spans = [Span(0, 3, 1), Span(4, len(text), 2)]
    assert len(excerpt(text, spans, 0, 2000)) <= 2000


def test_yaml_aliases_are_never_expanded():
    levels = "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 30))
    content = parse_note(f"---\nname: bomb\na0: &a0 x\n{levels}---\nBody")
    assert (content.name, content.body) == ("bomb", "Body")
    assert "".join(f"{fact.text}\n" for fact in content.facts) == f"a0: &a0 x\n{levels}"
