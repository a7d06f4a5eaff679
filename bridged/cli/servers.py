"""ui and mcp, which serve until they are stopped."""

import gc

import click

from bridged.cli.command import SET_UP, all_groups, ask, command, wants_json
from bridged.cli.output import print_json, say, tell
from bridged.daemon.operations import STATUS
from bridged.mcp import relay

SECTION = SET_UP


def _collect_as_usual() -> None:
    """Other commands are over too soon to need their garbage collected."""
    gc.freeze()
    gc.set_threshold(700)
    gc.enable()


@command("ui", None, "ui", "ui --no-open --port 8642")
@click.option("--no-open", is_flag=True, help="Only print the address.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="PORT", help="Instead of any free port.")
@all_groups
def ui(no_open: bool, port: int, all_groups: bool) -> None:
    """Open your memory in a browser: search, map, recalls and health.

    The page is served on 127.0.0.1, to whoever has its address, until Ctrl-C.
    """
    import tempfile
    from pathlib import Path

    from bridged.ui import server  # slow to import, and `bridgectl --help` loads this module

    ask(STATUS)  # starts the daemon, or says here why it can't be started
    with tempfile.TemporaryDirectory(prefix="bridged-ui-") as private_folder:

        def announce(url: str) -> None:
            if wants_json():
                print_json({"url": url})
            else:
                say(url)
                tell("The viewer is at that address, which is for you alone. Ctrl-C closes it.")
            if not no_open:
                server.open_page(url, Path(private_folder))

        _collect_as_usual()
        server.serve(port, all_groups=all_groups, on_ready=announce)


@command("mcp")
def mcp() -> None:
    """Serve the MCP tools on stdin and stdout, for an agent."""
    relay.run()
