"""brain: memory across machines and teammates."""

import sys

import click

from bridged.cli.command import ask, command, operation, project_name
from bridged.cli.output import age, count, dim, paint, plain, rows, say, tell
from bridged.wire.protocol import Message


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
@command("connect", _show_status, "brain connect 'postgresql://USER@HOST/brain?sslmode=verify-full'")
@click.argument("url")
def connect(url: str) -> Message:
    """Check a server, set up its schema, and keep its address.

    Keep a password in ~/.pgpass, or give - and pass the URL on stdin, to keep it out of your shell's history.
    """
    return ask("brain_connect", url=sys.stdin.readline().strip() if url == "-" else url)


@brain.add_command
@operation("brain_disconnect", "brain disconnect --withdraw", grouped=False)
@click.option("--withdraw", is_flag=True, help="First remove from the server all that this machine has shared.")
def disconnect(_: Message) -> None:
    """Delete the credentials and the followed copies."""
    say("Disconnected. The credentials and the followed copies are deleted.")


@brain.add_command
@operation("brain_status")
def status(result: Message) -> None:
    """Say what is shared, followed and waiting."""
    _show_status(result)


@brain.add_command
@operation("brain_sync", grouped=False)
def sync(result: Message) -> None:
    """Sync now, and wait for it."""
    say("Sent {sent:,}, removed {removed:,}, received {received:,}; {waiting:,} waiting.".format(**result))


@brain.add_command
@operation("brain_share", "brain share . --dry-run", "brain share ~/code/shop --name shop", "brain share n3f9a1c27b04e")
@click.argument("target", metavar="PATH|ID")
@click.option("--name", help="What other machines know the project by. Default: its git remote, else its slug.")
@click.option("--dry-run", is_flag=True, help="Only list what would go.")
def share(result: Message) -> None:
    """Share a project, now and as it changes, or one memory."""
    verb = "Would share" if result["dry_run"] else "Sharing"
    say(f"{verb} {count(len(result['going']), 'memory')} as {paint(result['name'], bold=True)}.")
    for item in result["going"] if result["dry_run"] else ():
        say(f"  {dim(item['id'])}  {plain(item['title'])}")
    for item in result["staying"]:
        say(f"  {dim(item['id'])}  {plain(item['title'])}  {paint('stays: ' + item['reason'], 'yellow')}")


@brain.add_command
@operation("brain_unshare", "brain unshare .")
@click.argument("target", metavar="PATH|ID")
def unshare(result: Message) -> None:
    """Take a project, or one memory, off the server."""
    say(f"Unshared {count(len(result['staying']), 'memory')} of {plain(result['name'])}.")
    tell("The server's copies go with the next sync.")


@brain.add_command
@operation("brain_follow", "brain follow .", "brain follow shop")
@click.argument("target", metavar="PROJECT")
def follow(result: Message) -> None:
    """Keep a read-only copy of a shared project, for recall and for offline search."""
    say(f"Following {paint(result['name'], bold=True)} for {project_name(result['project'])}.")


@brain.add_command
@operation("brain_unfollow", "brain unfollow .")
@click.argument("target", metavar="PROJECT")
def unfollow(result: Message) -> None:
    """Delete the copy of a followed project."""
    say(f"No longer following {plain(result['name'])}.")
