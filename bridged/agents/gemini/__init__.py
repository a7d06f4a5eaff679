"""Gemini CLI, as of 0.72."""

NAME = "gemini"
SHELL_MARKS = ("GEMINI_CLI",)
