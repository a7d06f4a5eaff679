"""The errors that cross the socket. Each message names the cause and the remedy."""


class BridgedError(Exception):
    """An operation failed. `code` is the wire's error code."""

    code = "failed"

    def __init__(self, message: str, code: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.code = code or self.code


class BadRequest(BridgedError):
    """The request itself is wrong, and sending it again won't help."""

    code = "bad_request"


class NotFound(BridgedError):
    """No memory, project or run goes by that name."""

    code = "not_found"


class Unavailable(BridgedError):
    """The daemon is not running, can't start, is too busy, or did not answer in time."""

    code = "unavailable"


def from_wire(code: str, message: str) -> BridgedError:
    kinds = {kind.code: kind for kind in (BadRequest, NotFound, Unavailable)}
    return kinds.get(code, BridgedError)(message, code)
