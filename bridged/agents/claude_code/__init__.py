"""Claude Code."""

NAME = "claude"
SHELL_MARKS = ("CLAUDECODE",)
