"""A query's text, made ready to rank by."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from bridged.operations import Mode
from bridged.recall.keywords import Keywords, WordMatches
from bridged.store.embedder import Embedder, Embedding
from bridged.store.index import Index
from bridged.store.thesaurus import Neighbours, Thesaurus
from bridged.text.terms import Term, query_terms

MAX_CHARACTERS = 16_000  # of a longer one, the start and the end are used
_MAX_WINDOWS = 2
_MAX_WIDENED = 32
_AT_ONCE = 4  # queries in the model, each of which needs a few MB there
_MODEL_TURNS = threading.Semaphore(_AT_ONCE)
_WORD_THREADS = ThreadPoolExecutor(_AT_ONCE, "query")


@dataclass(frozen=True)
class Query:
    terms: Sequence[Term]
    near: Sequence[Neighbours]  # for the first few terms, the words that count as a weaker match
    words: WordMatches
    embedding: Embedding | None = None
    model: str | None = None

    def embedding_for(self, index: Index) -> Embedding | None:
        """None if the model has changed since the query was read. The caller holds the index's lock."""
        return self.embedding if self.model == index.model else None

    def words_in(self, index: Index) -> WordMatches:
        """Measured again if the index has changed since the query was read. The caller holds the index's lock."""
        if self.words.moment == (index.catalog, index.catalog.generation):
            return self.words
        return Keywords(index, self.terms).measure(self.near)


def read_query(text: str, embedder: Embedder | None, index: Index, mode: Mode = "hybrid") -> Query:
    """The model runs without the GIL, so another thread matches the words meanwhile. The caller holds no lock."""
    if len(text) > MAX_CHARACTERS:
        text = f"{text[: MAX_CHARACTERS // 2]} {text[-MAX_CHARACTERS // 2 :]}"
    if not embedder or mode == "keyword" or not text.strip():
        return _by_words(text, None, index)
    with _MODEL_TURNS:
        tokens = embedder.tokens(text)  # first, or the other thread takes the GIL and holds the model up
        by_words = _WORD_THREADS.submit(_by_words, text, embedder.thesaurus if mode == "hybrid" else None, index)
        embedding = embedder.embed_query(text, _MAX_WINDOWS, tokens)
    return replace(by_words.result(), embedding=embedding, model=embedder.key)


def _by_words(text: str, thesaurus: Thesaurus | None, index: Index) -> Query:
    terms = query_terms(text)
    near = thesaurus.near([term.key for term in terms[:_MAX_WIDENED]]) if thesaurus else ()
    with index.lock:
        return Query(terms, near, Keywords(index, terms).measure(near))
