"""A path as it may be shown."""

from bridged.secrets import redact


def printable(path: str) -> str:
    """Valid Unicode, and with any secret in a file's name masked."""
    return redact(path.encode(errors="surrogateescape").decode(errors="backslashreplace"))[0]
