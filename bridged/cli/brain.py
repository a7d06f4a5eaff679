"""brain: memory across machines and teammates."""

import sys

import click

from bridged.brain import operations as ops
from bridged.cli.command import MOVE, ask, command, operation, project_name
from bridged.cli.output import age, count, dim, paint, plain, rows, say, tell
from bridged.wire.protocol import Message

SECTION = MOVE


@click.group("brain")
def brain() -> None:
    """Share memory through a PostgreSQL of your own.

    Nothing travels until you share it, and then only with secrets and personal data masked.
    """


def _show_status(status: Message) -> None:
    if not status["connected"]:
        say("No brain is connected. `bridgectl brain connect URL` connects one.")
        return
    say(f"Connected to {paint(status['server'], bold=True)} as the machine {plain(status['machine'])}.")
    facts = [
        ("last sync", age(status["last_sync"]) if status["last_sync"] else "none since the daemon started"),
        ("problem", status["error"]),
        ("shared", f"{count(status['shared'], 'memory')}, with {count(status['waiting'], 'change')} in the outbox"),
        (
            "unreadable",
            status["unreadable"] and f"{status['unreadable']:,} stay on the server until their folder is back",
        ),
        ("copies", status["copies"] and count(status["copies"], "memory")),
        *(("sharing", f"{project_name(each['project'])} as {each['name']}") for each in status["sharing"]),
        *(("following", f"{each['name']} for {project_name(each['project'])}") for each in status["following"]),
        *(("in the brain", f"{each['name']} from {each['author']}@{each['machine']}") for each in status["available"]),
    ]
    rows((label, plain(value)) for label, value in facts if value)


@brain.add_command
@command(
    ops.BRAIN_CONNECT, _show_status, "brain connect 'postgresql://USER@HOST/brain?sslmode=verify-full'", grouped=False
)
def connect(url: str) -> Message:
    """Keep a password in ~/.pgpass, or give - and pass the URL on stdin, to keep it out of your shell's history."""
    return ask(ops.BRAIN_CONNECT, url=sys.stdin.readline().strip() if url == "-" else url)


@brain.add_command
@operation(ops.BRAIN_DISCONNECT, "brain disconnect --withdraw", grouped=False)
def disconnect(_: Message) -> None:
    say("Disconnected. The credentials and the followed copies are deleted.")


@brain.add_command
@operation(ops.BRAIN_STATUS)
def brain_status(result: Message) -> None:
    _show_status(result)


@brain.add_command
@operation(ops.BRAIN_SYNC, grouped=False)
def sync(result: Message) -> None:
    say("Sent {sent:,}, removed {removed:,}, received {received:,}; {waiting:,} waiting.".format(**result))


@brain.add_command
@operation(
    ops.BRAIN_SHARE, "brain share . --dry-run", "brain share ~/code/shop --name shop", "brain share n3f9a1c27b04e"
)
def share(result: Message) -> None:
    """TARGET is a project's exact path or name; or a memory's id, path or, in this project, exact name. A name that is
    also a project's means the project, so add .md for the note.
    """
    verb = "Would share" if result["dry_run"] else "Sharing"
    say(f"{verb} {count(len(result['going']), 'memory')} as {paint(result['name'], bold=True)}.")
    for item in result["going"] if result["dry_run"] else ():
        say(f"  {dim(item['id'])}  {plain(item['title'])}")
    for item in result["staying"]:
        say(f"  {dim(item['id'])}  {plain(item['title'])}  {paint('stays: ' + item['reason'], 'yellow')}")


@brain.add_command
@operation(ops.BRAIN_UNSHARE, "brain unshare .")
def unshare(result: Message) -> None:
    say(f"Unshared {count(len(result['staying']), 'memory')} of {plain(result['name'])}.")
    tell("The server's copies go with the next sync.")


@brain.add_command
@operation(ops.BRAIN_FOLLOW, "brain follow .", "brain follow shop")
def follow(result: Message) -> None:
    say(f"Following {paint(result['name'], bold=True)} for {project_name(result['project'])}.")


@brain.add_command
@operation(ops.BRAIN_UNFOLLOW, "brain unfollow .")
def unfollow(result: Message) -> None:
    say(f"No longer following {plain(result['name'])}.")
