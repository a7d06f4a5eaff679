"""A document made ready for the index. That is most of the work of indexing it, and needs no lock."""

from collections.abc import Callable
from dataclasses import dataclass

from bridged.cues.programs import RUNNER
from bridged.index.catalog import PROBES, Entry
from bridged.index.document import Chunk, Document
from bridged.markdown.frontmatter import MAX_DESCRIPTION
from bridged.secrets.filenames import printable
from bridged.text.terms import STOP_WORDS, index_terms
from bridged.text.wording import Wording
from bridged.text.words import stem

_CHUNKS_TO_A_PAUSE = 64
_COMMON = frozenset(map(stem, STOP_WORDS))


@dataclass(frozen=True, slots=True)
class ChunkTerms:
    """Joined by spaces: as separate strings, a large Chinese note's would take 100 MB."""

    words: str
    extras: str
    count: int  # of the words

    def listed(self) -> list[str]:
        return f"{self.words} {self.extras}".split()


@dataclass(frozen=True)
class Prepared:
    document: Document
    chunks: list[Chunk]
    terms: list[ChunkTerms]
    wording: Wording

    def entry(self, slot: int) -> Entry:
        source, content = self.document, self.document.content
        return Entry(
            slot=slot,
            id=source.id,
            kind=source.kind,
            source=source.source,
            project=source.project,
            place=source.place,
            path=source.path,
            title=source.title,
            description=content.description[:MAX_DESCRIPTION],
            type=content.type,
            modified=source.modified,
            is_index=source.is_index,
            stamp=source.stamp,
            digest=source.digest,
            fingerprint=content.fingerprint,
            state=source.state,
            reward=source.reward,
            evidence=content.evidence,
            exact_wording=self.wording.exact,
            loose_wording=self.wording.loose,
            author=source.author,
            machine=source.machine,
            probes=" ".join(self._probes()),
            facts=content.facts,
            cues=content.cues,
            names_a_runner=bool(content.cues.avoid_commands and RUNNER.search(content.text)),
            bookmark=source.bookmark,
            masked_path="" if (shown := printable(source.path or "")) == source.path else shown,
        )

    def _probes(self) -> list[str]:
        """The longest words of its first few chunks, which are the likeliest to be rare."""
        source = self.document
        if source.state != "live" or source.kind in ("episode", "conversation") or source.is_index:
            return []
        words = {word for terms in self.terms[1:17] for word in terms.listed() if word.isalpha()}
        return sorted(words - _COMMON or words, key=lambda word: (-len(word), word))[:PROBES]


def prepare(source: Document, pause: Callable[[], None] = lambda: None) -> Prepared:
    """A large note takes seconds, so `pause` is called between its parts."""
    pause()
    chunks = source.chunks()
    terms = []
    for number, chunk in enumerate(chunks):
        if number % _CHUNKS_TO_A_PAUSE == 0:
            pause()
        terms.append(_terms(chunk, [] if number else source.graph_terms()))
    pause()
    return Prepared(source, chunks, terms, source.wording)


def _terms(chunk: Chunk, graph_terms: list[str]) -> ChunkTerms:
    words, extras = index_terms(chunk.keywords)
    return ChunkTerms(" ".join(words), " ".join(extras + graph_terms), len(words))
