"""How much of a project's MEMORY.md Claude Code loads by itself."""

LOADED_LINES = 200
LOADED_CHARACTERS = 25_000


def loaded_head(text: str) -> int:
    """Where that part ends."""
    end = len("\n".join(text.split("\n", LOADED_LINES)[:LOADED_LINES]))
    if end <= LOADED_CHARACTERS:
        return end
    return max(text.rfind("\n", 0, LOADED_CHARACTERS + 1), 0) or LOADED_CHARACTERS
