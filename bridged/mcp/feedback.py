"""The MCP tool for feedback."""

from bridged.mcp.toolbox import Arguments, ask, tool
from bridged.wire.protocol import Message


class FeedbackArguments(Arguments, kw_only=True):
    id: str
    helpful: bool


@tool()
def memory_feedback(args: FeedbackArguments) -> Message:
    """Say whether a recalled or searched memory helped, or misled. One that misled is then recalled less readily."""
    return {"success": True} | ask("feedback", id=args.id, helpful=args.helpful)
