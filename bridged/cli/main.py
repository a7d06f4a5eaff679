"""Where `bridgectl` starts."""

import sys


def main() -> None:
    """Every window keeps a `bridgectl mcp` running, so that one does without click."""
    if sys.argv[1:] == ["mcp"]:
        from bridged.mcp.relay import run
    else:
        from bridged.cli.group import run
    run()
