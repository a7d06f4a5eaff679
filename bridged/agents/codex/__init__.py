"""Codex CLI, as of 0.177."""

NAME = "codex"
SHELL_MARKS = ("CODEX_THREAD_ID", "CODEX_SANDBOX")
