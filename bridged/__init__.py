"""Search and recall for Claude Code's memory. `Client` and its errors are public; the rest is private."""

# The hook imports this package before every prompt, so nothing is imported until it is asked for.
__version__ = "0.3.0"
__all__ = ["BadRequest", "BridgedError", "Client", "NotFound", "Unavailable"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from bridged.client import Client
    from bridged.wire.errors import BadRequest, BridgedError, NotFound, Unavailable


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'bridged' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module("bridged.client" if name == "Client" else "bridged.wire.errors"), name)
