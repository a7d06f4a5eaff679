"""Pull requests, as a command prints them and as a person names them."""

import re

_PRINTED = re.compile(r"^https://\S{1,200}/(?:pull|merge_requests)/\d+$", re.MULTILINE)
_NAME = r"\b(?:[pm]r|pull|(?:pull|merge)[ _-]requests?)[ /]?[#!]?"
_BARE = r"^#|(?<= )(?<!issue )#(?=\d\d)"  # "finding #3" is only an item of a list
_NAMED = re.compile(rf"(?:{_NAME}|{_BARE})(\d{{1,7}})\b", re.IGNORECASE)


def address_in(output: str) -> str:
    """That of the one pull request which a command has made or changed. Several are only a list."""
    found = _PRINTED.findall(output[-2000:])
    return found[0] if len(found) == 1 else ""


def numbers_in(text: str) -> list[str]:
    return _NAMED.findall(text)


def spellings(number: str) -> list[str]:
    """Each as a phrase would be indexed."""
    return [f"{name} {number}" for name in ("pull", "request", "pr", "mr")]
