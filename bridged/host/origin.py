"""What a client says of itself. The hook reads this before every prompt, so it does without `os`."""

import posix
import sys

from bridged import __version__

AGENT_VARIABLE = "BRIDGED_AGENT"  # in the command of a hook or an MCP server that is not Claude Code's


def variable(name: str) -> bytes:
    return posix.environ.get(name.encode(), b"")


def this_build() -> list[str]:
    """So that an older daemon can restart as it: version, interpreter, and code."""
    return [__version__, sys.executable, __file__.rsplit("/", 3)[0]]


def project_name() -> str:
    """What this environment tells Claude Code to call its project. That counts only with a config folder chosen."""
    name = variable("CLAUDE_CODE_PROJECT_DIR_NAME") if variable("CLAUDE_CONFIG_DIR") else b""
    return name.decode(errors="surrogateescape")


def usual_socket() -> bytes:
    """Where `Paths` has it in the commonest cases. If nothing is there, `Paths` must be asked."""
    data = b"Library/Application Support" if sys.platform == "darwin" else b".local/share"
    default = b"" if variable("CLAUDE_CONFIG_DIR") else b"%s/%s/bridged/default" % (variable("HOME"), data)
    state = variable("BRIDGED_HOME") or default
    return state + b"/bridged.sock" if state.startswith(b"/") and b"/.." not in state else b""
