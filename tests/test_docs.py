"""The reference pages name everything that the code has, and their links lead somewhere."""

import re

import msgspec
import pytest
from scratch import REPOSITORY

from bridged.cli.main import COMMANDS
from bridged.embedding.profile import RANKING
from bridged.host.config import Config
from bridged.mcp.tools import TOOLS
from bridged.transfer.records import SHAPES
from bridged.wire.operation import declared

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
SETTINGS = {
    f"{section}.{key}" if values else section: value
    for section, values in msgspec.to_builtins(Config()).items()
    for key, value in (values or {"": None}).items()
}


def page(name):
    return (REPOSITORY / "docs" / name).read_text()


@pytest.mark.parametrize(
    ("name", "names"),
    [
        ("commands.md", [command for section in COMMANDS.values() for command in section]),
        ("config.md", SETTINGS),
        ("protocol.md", declared()),
        ("claude-code.md", TOOLS),
        ("ranking.md", RANKING),
        ("memories.md", [shape.__struct_config__.tag for shape in SHAPES]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_reference_is_complete(name, names):
    assert [each for each in names if not re.search(rf"`{re.escape(each)}[` (]", page(name))] == []


def test_the_documented_settings_exist_and_have_their_documented_defaults():
    rows = re.findall(r"^\| `(\w+\.\w+)` \| `([^`]*)` \|", page("config.md"), re.MULTILINE)
    assert len(rows) > 10
    assert {key: msgspec.json.decode(default) for key, default in rows} == {
        key: list(SETTINGS[key]) if isinstance(SETTINGS[key], tuple) else SETTINGS[key] for key, _ in rows
    }


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", path.read_text()):
        linked = path.parent / (target or path.name)
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
