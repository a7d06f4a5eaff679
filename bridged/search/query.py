"""A query's text, made ready to rank by."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

from bridged.embedding.model import Embedder, Embedding
from bridged.embedding.thesaurus import Neighbours, Thesaurus
from bridged.index.collection import Collection
from bridged.index.snapshot import Snapshot
from bridged.projects.callers import Window
from bridged.search.keywords import Keywords, WordMatches
from bridged.text.terms import Term, query_terms
from bridged.wire.records import Mode

MAX_CHARACTERS = 16_000  # of a longer one, the start and the end are used
_MAX_WINDOWS = 2
_MAX_WIDENED = 32
_AT_ONCE = 4  # queries in the model, each of which needs a few MB there
_MODEL_TURNS = threading.Semaphore(_AT_ONCE)
_WORD_THREAD = ThreadPoolExecutor(1, "query")


@dataclass(frozen=True)
class Query:
    terms: Sequence[Term]
    near: Sequence[Neighbours]  # for the first few terms, the words that count as a weaker match
    words: WordMatches
    embedding: Embedding | None = None

    def embedding_for(self, snapshot: Snapshot) -> Embedding | None:
        """None if the model has changed since the query was read."""
        return self.embedding if self.embedding and self.embedding.model == snapshot.model else None

    def words_in(self, snapshot: Snapshot) -> WordMatches:
        """Measured again if the collection has changed since the query was read."""
        return self.words if self.words.moment == snapshot.moment else Keywords(snapshot, self.terms).measure(self.near)


def read_query(
    text: str, embedder: Embedder | None, index: Collection | Window, mode: Mode = "hybrid", *, crowded: bool = False
) -> Query:
    """The model runs without the GIL, so a spare core matches the words meanwhile. The caller is not reading."""
    if len(text) > MAX_CHARACTERS:
        text = f"{text[: MAX_CHARACTERS // 2]} {text[-MAX_CHARACTERS // 2 :]}"
    if not embedder or mode == "keyword" or not text.strip():
        return _by_words(text, None, index)
    by_words = partial(_by_words, text, embedder.thesaurus if mode == "hybrid" else None, index)
    with _MODEL_TURNS:
        tokens = embedder.tokens(text)  # first, or the other thread takes the GIL and holds the model up
        words = by_words if crowded else _WORD_THREAD.submit(by_words).result
        embedding = embedder.embed_query(text, _MAX_WINDOWS, tokens)
    return replace(words(), embedding=embedding)


def _by_words(text: str, thesaurus: Thesaurus | None, index: Collection | Window) -> Query:
    terms = query_terms(text)
    near = thesaurus.near([term.key for term in terms[:_MAX_WIDENED]]) if thesaurus else ()
    with index.read() as snapshot:
        return Query(terms, near, Keywords(snapshot, terms).measure(near))
