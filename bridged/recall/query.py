"""A query's text, made ready to rank by."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from bridged.operations import Mode
from bridged.store.embedder import Embedder, Embedding
from bridged.store.index import Index
from bridged.store.thesaurus import Neighbours
from bridged.text.terms import Term, query_terms

MAX_CHARACTERS = 16_000  # of a longer one, the start and the end are used
_MAX_WINDOWS = 2
_MAX_WIDENED = 32
_MODEL_THREADS = ThreadPoolExecutor(4, "query")  # for queries alone, so that none waits behind an import


@dataclass(frozen=True)
class Query:
    terms: Sequence[Term]
    near: Sequence[Neighbours] = ()  # for the first few terms, the words that count as a weaker match
    embedding: Embedding | None = None
    model: str | None = None

    def for_index(self, index: Index) -> "Query":
        """Without its vector, if the model has changed since it was embedded. The caller holds the index's lock."""
        return self if self.model == index.model else replace(self, embedding=None)


def read_query(text: str, embedder: Embedder | None, index: Index, mode: Mode = "hybrid") -> Query:
    """The model runs without the GIL, so the query's words are looked up meanwhile."""
    if len(text) > MAX_CHARACTERS:
        text = f"{text[: MAX_CHARACTERS // 2]} {text[-MAX_CHARACTERS // 2 :]}"
    if not embedder or mode == "keyword" or not text.strip():
        return Query(query_terms(text))
    embedding = _MODEL_THREADS.submit(embedder.embed_query, text, _MAX_WINDOWS)
    time.sleep(0)  # lets it get as far as the model
    terms = query_terms(text)
    near = embedder.thesaurus.near([term.key for term in terms[:_MAX_WIDENED]]) if mode == "hybrid" else ()
    with index.lock:
        index.postings.many([term.key for term in terms] + [key for neighbours in near for key, _ in neighbours])
    return Query(terms, near, embedding.result(), embedder.key)
