"""A list of hits that grows at its end.

A search for more hits measures more candidates, and may rank one of those above hits that the user has read. So each
page is its own search, and adds only what the pages before it lack.
"""

from collections.abc import Callable

from bridged.wire.errors import BadRequest
from bridged.wire.protocol import Message

_FIRST_PAGE = 25  # each later one doubles the list
_MAX_HITS = 1000


def in_pages(ask: Callable[..., Message], args: Message) -> Message:
    """The result of `search`, and in `more` the limit that would show more, if any would."""
    if not isinstance(wanted := args.get("limit") or _FIRST_PAGE, int):
        raise BadRequest("limit must be a whole number")
    limit = _FIRST_PAGE
    first = page = ask("search", **args | {"limit": limit})
    hits = {hit["id"]: hit for hit in first["hits"]}
    while (has_more := len(page["hits"]) == limit < _MAX_HITS) and limit < wanted:
        limit = min(2 * limit, _MAX_HITS)
        page = ask("search", **args | {"limit": limit})
        unseen = [hit for hit in page["hits"] if hit["id"] not in hits]
        hits |= {hit["id"]: hit for hit in unseen[: limit - len(hits)]}
    more = min(2 * limit, _MAX_HITS) if has_more else None
    return first | {"hits": list(hits.values()), "more": more}
