"""Every agent's transcripts, as a source of pages.

How far a file has been read is kept in its last page, and so is committed with it: a kill loses nothing. A file that
has grown is read on from there, and any other change has it read again.
"""

import contextlib
import errno
import os
import stat
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from msgspec.structs import replace as changed

from bridged.agents.known import Agents
from bridged.agents.step import ASKED, Row, Transcript
from bridged.conversations.hindsight import Hindsight, Outlook, hindsight_of
from bridged.conversations.lines import checksum, lines_of, starts_with
from bridged.conversations.pages import (
    TITLE_CHARACTERS,
    Draft,
    Page,
    file_id,
    masked_folder,
    masked_name,
    page_number,
    sentence_keys,
    steps_of,
)
from bridged.conversations.rows import Rows
from bridged.conversations.sites import Sites
from bridged.host.config import Config
from bridged.host.repositories import Refused
from bridged.index.catalog import Entry
from bridged.index.collection import Collection
from bridged.index.document import Bookmark, Place, digest, printable_time
from bridged.index.reconcile import Source
from bridged.notes.exclusions import Exclusions
from bridged.projects.pauses import Pauses, Screen
from bridged.projects.registry import Projects
from bridged.secrets import Secrets
from bridged.secrets.filenames import printable
from bridged.text.excerpts import clipped

UNFINISHED = "unfinished"  # the stamp of a page that the file goes on after
_HINDSIGHTS_KEPT = 200
_SHARED = 8  # bytes of a signature that stand for the secrets, and so are the same in all of a conversation's files


def stamp_of(found: os.stat_result) -> str:
    return f"{found.st_size} {found.st_mtime_ns} {found.st_ctime_ns} {found.st_ino}"


@dataclass(frozen=True)
class _File:
    id: str
    transcript: Transcript
    found: os.stat_result
    opening: Bookmark  # before its first row


@dataclass(frozen=True)
class _Start:
    """Where a page is to be read from."""

    file: _File
    family: Sequence[_File]  # the conversation's own file and its subagents'
    bookmark: Bookmark
    place: Place
    title: str = ""
    is_begun: bool = False  # the collection has its first steps


@dataclass
class Survey:
    """What the latest pass has found."""

    listed: set[tuple[str, str]] = field(default_factory=set)  # every transcript's path and stamp, wanted or not
    seen: dict[str, os.stat_result] = field(default_factory=dict)  # by path
    restless: set[str] = field(default_factory=set)  # the paths that have changed, and are not quiet yet
    starts: dict[str, _Start] = field(default_factory=dict)  # by id, the pages that are still to be read
    unreadable: dict[str, tuple[str, str]] = field(default_factory=dict)  # by path, the project and the reason
    globs_used: set[str] = field(default_factory=set)  # the exclusions that have matched something
    has_dropped: bool = False  # some text is leaving the collection


class Transcripts(Source):
    origins = ("transcript",)
    is_files = True

    def __init__(
        self,
        agents: Callable[[], Agents],
        projects: Projects,
        pauses: Pauses,
        collection: Collection,
        config: Callable[[], Config],
        give_way: Callable[[], None],
    ) -> None:
        """`agents` gives those whose transcripts may be read."""
        self.quiet_seconds = 0.0  # for which a file must have been left alone
        self.survey = Survey()
        self._readable = agents
        self._agents = agents()
        self._projects = projects
        self._pauses = pauses
        self._collection = collection
        self._config = config
        self._give_way = give_way
        self._sites = Sites(projects, Exclusions(()))
        self._openings: dict[str, tuple[str, Bookmark]] = {}  # by path, with the file's stamp
        self._hindsights: dict[str, Hindsight] = {}  # by path, the last used last
        self._outlooks: dict[str, Outlook] = {}  # by id, of the conversation that is being read

    # What there is

    def has_changed(self) -> bool:
        """Since the latest pass began. This looks at the files, because the event of a change may be on its way."""
        return self.survey.listed != self._listing()

    def _listing(self) -> set[tuple[str, str]]:
        listed = set()
        for transcript in (each for agent in self._agents.values() for each in agent.transcripts()):
            with contextlib.suppress(OSError):
                listed.add((transcript.path, stamp_of(os.stat(transcript.path))))
        return listed

    def stamps(self, ids: Sequence[str] | None) -> Mapping[str, str]:
        """The newest come first."""
        known: defaultdict[str, list[Entry]] = defaultdict(list)
        with self._collection.read() as snapshot:
            for entry in sorted(snapshot.catalog.by_id.values(), key=page_number):
                known[file_id(entry.id)].append(entry)
        self._agents, self._outlooks = self._readable(), {}
        survey, kept = Survey(self._listing()), dict[str, str]()
        self._sites = Sites(self._projects, exclusions := Exclusions(self._config().sources.exclude))
        survey.globs_used = exclusions.used
        self._pauses.refresh()
        for family in self._families(known, survey):
            marks = (page.bookmark for file in family for page in known.get(file.id, [])[-1:])
            # As when a pass was cut short after only some of the files had been masked for a new secret.
            is_uneven = len({mark.hindsight[:_SHARED] for mark in marks if mark}) > 1
            is_due = is_uneven or any(self._is_due(file, known.get(file.id, [])) for file in family)
            for file in family:
                survey.seen[file.transcript.path] = file.found
                pages = known.get(file.id, [])
                pages = pages if pages and self._are_good(pages, file, family if is_due else ()) else []
                kept |= {page.id: page.stamp for page in pages}
                if not pages or pages[-1].stamp != stamp_of(file.found):
                    # One that was rewritten is read at once, or the purge would take its vectors.
                    self._plan(survey, file, family, pages, at_once=file.id in known and not pages)
        survey.has_dropped = len(kept) < sum(map(len, known.values()))
        self.survey = survey
        return dict.fromkeys(survey.starts, "") | {id: kept[id] for id in kept.keys() - survey.starts.keys()}

    def _families(self, known: Mapping[str, list[Entry]], survey: Survey) -> Iterator[list[_File]]:
        """A subagent's work is placed with its parent's transcript, and goes with it."""
        by_session: defaultdict[tuple[str, str], list[_File]] = defaultdict(list)
        for file in sorted(self._files(known, survey), key=lambda file: -file.found.st_mtime):
            by_session[file.opening.agent, file.opening.session or file.id].append(file)
        for files in by_session.values():
            own = [file for file in files if not (file.opening.is_subagent and file.opening.session)]
            if not own or any(self._sites.site(each.opening.cwd, each.opening).is_excluded for each in own):
                continue
            launch = own[0].opening
            yield [
                file
                if file in own
                else replace(file, opening=changed(file.opening, cwd=launch.cwd, began=launch.began))
                for file in files
            ]

    def _files(self, known: Mapping[str, list[Entry]], survey: Survey) -> Iterator[_File]:
        earlier, self._openings = self._openings, {}
        for agent, transcript in ((name, each) for name, its in self._agents.items() for each in its.transcripts()):
            path, id = transcript.path, "c" + digest(os.fsencode(f"{agent} {transcript.name}")).hex()[:12]
            is_wanted = not self._sites.excludes_file(transcript)  # if not, its folder may yet match another glob
            try:
                if not stat.S_ISREG((found := os.stat(path)).st_mode):
                    continue
                stamp, mark = earlier.get(path) or next(
                    ((p.stamp, p.bookmark) for p in known.get(id, [])[-1:]), ("", None)
                )
                if stamp != stamp_of(found) or not mark:
                    mark = self._opening(agent, transcript)
                mark = Bookmark(mark.agent, mark.session, mark.is_subagent, mark.cwd, mark.began)
                self._sites.site(mark.cwd, mark)  # which the system may refuse to say
            except (OSError, Refused) as error:
                if is_wanted:
                    _complain(survey, transcript, error)
                continue
            self._openings[path] = stamp_of(found), mark
            if is_wanted:
                yield _File(id, transcript, found, mark)

    def _opening(self, agent: str, transcript: Transcript) -> Bookmark:
        """Its first rows say whose conversation it is, and where and when that began."""
        if os.fsencode(transcript.path).decode(errors="ignore") != transcript.path:
            raise OSError(errno.EILSEQ, "its name is not valid UTF-8; rename it")
        session, cwd, began = printable(transcript.session), masked_folder(transcript.cwd), 0.0
        is_subagent = transcript.is_subagent
        with open(transcript.path, "rb") as file:
            for row in filter(None, (self._agents[agent].row_in(line) for line, _, _ in lines_of(file))):
                self._give_way()
                session, cwd = session or row.session, cwd or masked_folder(row.cwd)
                is_subagent |= row.opens_subagent
                began = began or max((step.time for step in row.steps), default=0)
                if cwd and row.steps:
                    break
        cwd = cwd and self._sites.launch_folder(transcript, cwd)
        return Bookmark(agent, masked_name(session), is_subagent, cwd, max(began, 0))

    def _is_restless(self, file: _File) -> bool:
        return 0 <= time.time() - file.found.st_mtime < self.quiet_seconds

    def _is_due(self, file: _File, pages: list[Entry]) -> bool:
        return not (pages and pages[-1].stamp == stamp_of(file.found)) and not self._is_restless(file)

    def _are_good(self, pages: list[Entry], file: _File, family: Sequence[_File]) -> bool:
        """The family is given if some of it is about to be read, which may change what its other files should hold."""
        last, mark = pages[-1], pages[-1].bookmark
        if not mark or mark.page != len(pages) - 1 or last.path != file.transcript.path:
            return False
        if mark.setting and file.transcript.is_scripted not in (None, mark.setting.is_scripted):
            return False
        try:
            if (mark.cwd, last.place) != (file.opening.cwd, self._sites.place(file.transcript, mark)):
                return False
            if mark.screening != self._screening(mark, last.place, last.modified):
                return False
            if family and mark.hindsight != self._outlook(file, family).signature:
                return False
            if last.stamp == stamp_of(file.found) or self._is_restless(file):
                return True
            with open(file.transcript.path, "rb") as opened:
                return starts_with(opened, mark.offset, mark.checksum)
        except (OSError, Refused):  # reading it again meets the same fault, and reports it
            return False

    def _screening(self, mark: Bookmark, place: Place, until: float) -> bytes:
        sites = [self._sites.site(folder, mark) for folder in mark.visited]
        walls = self._sites.site(mark.cwd, mark).group if sites else None
        fences = self._config().sources.exclude, self._config().groups  # any call may name one of their folders
        return digest(ascii((self._screen(mark, place).signature(until), sites, walls, fences)))

    def _screen(self, mark: Bookmark, place: Place) -> Screen:
        return Screen(self._pauses, place.home, mark.cwd, lambda cwd: self._sites.site(masked_folder(cwd), mark).root)

    def _plan(self, survey: Survey, file: _File, family: list[_File], pages: list[Entry], *, at_once: bool) -> None:
        if pages and (last := pages[-1]).bookmark:
            start = _Start(file, family, last.bookmark, last.place, last.title, is_begun=True)
        else:
            start = _Start(file, family, file.opening, self._sites.place(file.transcript, file.opening))
        self._mark_pauses(start)
        if self._is_restless(file) and not at_once:
            survey.restless.add(file.transcript.path)
        else:
            survey.starts[f"{file.id}.{start.bookmark.page}"] = start

    def _mark_pauses(self, start: _Start) -> None:
        """Before any page is made, since the newest file is read first, and may repeat an older one under new times."""
        found, mark = start.file.found, start.bookmark
        if not (periods := self._pauses.periods) or max(found.st_mtime, found.st_ctime) < periods[0].start:
            return
        screen, at = self._screen(mark, start.place), mark.offset
        # Reading the file for its pages meets the same fault, and reports it.
        with contextlib.suppress(Exception), open(start.file.transcript.path, "rb") as file:
            file.seek(at)
            for line, end, _ in lines_of(file):
                self._give_way()
                for step in (self._agents[mark.agent].row_in(line) or Row()).steps:
                    screen.withholds(step, (start.file.transcript.name, at))
                at = end
        screen.save()

    def _outlook(self, file: _File, family: Sequence[_File]) -> Outlook:
        if file.id not in self._outlooks:
            found = {}
            for each in family:
                path, agent = each.transcript.path, self._agents[each.opening.agent]
                with contextlib.suppress(*[] if each is file else [OSError]):
                    found[each.id] = hindsight_of(path, agent, self._hindsights.pop(path, None), self._give_way)
                    self._hindsights[path] = found[each.id]
            self._hindsights = dict(list(self._hindsights.items())[-_HINDSIGHTS_KEPT:])
            secrets = Secrets({value: kind for id in sorted(found) for value, kind in found[id].secrets.items()})
            # Only counts are signed, since the hash of a password is as good as a copy.
            counts = digest(repr(sorted((id, len(each.secrets)) for id, each in found.items() if each.secrets)))
            self._outlooks = {
                id: Outlook(each.offset, secrets, each.taken_back, each.repeats, counts[:_SHARED] + each.signature)
                for id, each in found.items()
            }
        return self._outlooks[file.id]

    # Reading

    def is_unwanted(self, entry: Entry) -> bool:
        return True

    def read(self, id: str) -> Page | None:
        start = self.survey.starts[id]
        transcript, outlook = start.file.transcript, self._outlook(start.file, start.family)
        if start.bookmark.offset and start.bookmark.hindsight != outlook.signature:  # it has changed since the survey
            outlook = replace(outlook, end=start.bookmark.offset, signature=b"")
        with self._collection.read() as snapshot:
            steps = steps_of(snapshot.text(snapshot.catalog.by_id[id]), unsearched=True) if start.is_begun else []
        draft, screen = Draft(steps, outlook.secrets, start.bookmark), self._screen(start.bookmark, start.place)
        rows = Rows(transcript, self._agents[start.bookmark.agent], self._sites, screen, outlook, self._give_way)
        with open(transcript.path, "rb") as file:
            mark, title, next_folder = rows.fill(draft, file, start.bookmark, start.title)
            read = checksum(file, start.bookmark.offset, mark.offset, mark.checksum)
        screen.save()
        del self.survey.starts[id]
        mark, content = changed(mark, checksum=read, hindsight=outlook.signature), draft.content()
        asked = (step.text for step in sorted(draft.steps, key=lambda step: step.kind == "slash") if step.kind in ASKED)
        title = clipped(" ".join((title or next(asked, ""))[:400].split()), TITLE_CHARACTERS)
        if next_folder is not None:
            after = changed(mark, page=mark.page + 1, first_line=mark.lines + 1, folder=next_folder, mistakes=())
            kept_title = "" if mark.folder and not start.title else title  # it may be from behind a wall
            self.survey.starts[f"{file_id(id)}.{after.page}"] = replace(
                start, bookmark=after, title=kept_title, is_begun=False
            )
        modified = printable_time(max((step.time for step in draft.steps), default=0) or start.file.found.st_mtime)
        place = self._sites.place(transcript, mark)
        opened = min((step.time for step in draft.steps if step.time), default=modified)
        mark = changed(mark, mistakes=tuple(draft.stumbles), sentences=sentence_keys(content.text), opened=opened)
        return Page(
            id=id,
            kind="conversation",
            source="transcript",
            project=place.home,
            place=place,
            content=replace(content, name=title),
            modified=modified,
            path=transcript.path,
            stamp=stamp_of(start.file.found) if next_folder is None and outlook.signature else UNFINISHED,
            bookmark=changed(mark, screening=self._screening(mark, place, modified)),
        )

    def following(self, id: str) -> Sequence[str]:
        name, _, number = id.partition(".")
        return [after] if (after := f"{name}.{int(number) + 1}") in self.survey.starts else []

    def skip(self, id: str, error: Exception) -> None:
        self.survey.has_dropped = True
        if start := self.survey.starts.pop(id, None):
            _complain(self.survey, start.file.transcript, error)


def _complain(survey: Survey, transcript: Transcript, error: Exception) -> None:
    """An error's own words could quote the transcript, so they stay out of the log."""
    if os.path.exists(transcript.path):
        cause = error.strerror if isinstance(error, OSError) else isinstance(error, Refused) and error.message
        reason = cause or f"bridged failed to parse it ({type(error).__name__}); please report this"
        survey.unreadable[transcript.path] = transcript.project or transcript.cwd, reason
