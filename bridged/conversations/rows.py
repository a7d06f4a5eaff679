"""A transcript's rows on their way into a page.

Nothing of a pause, of an excluded folder or of a turn that was taken back gets there.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import BinaryIO

from msgspec.structs import replace as changed

from bridged.agents.agent import Agent
from bridged.agents.step import Row, Setting, Step, StepKind, Transcript
from bridged.conversations.hindsight import Outlook
from bridged.conversations.lines import lines_of
from bridged.conversations.pages import Draft, masked_folder, masked_name
from bridged.conversations.sites import Sites
from bridged.index.document import Bookmark
from bridged.projects.pauses import Screen

_CALLS_AT_ONCE = 20


@dataclass(frozen=True)
class Rows:
    _transcript: Transcript
    _agent: Agent
    _sites: Sites
    _screen: Screen
    _outlook: Outlook
    _give_way: Callable[[], None]

    def fill(self, draft: Draft, file: BinaryIO, mark: Bookmark, title: str) -> tuple[Bookmark, str, str | None]:
        """Returns where it stopped, the title so far, and the folder of the next page if one is needed."""
        file.seek(mark.offset)
        for line, end, is_whole in lines_of(file):
            self._give_way()
            if mark.offset >= self._outlook.end:
                break
            row = self._agent.row_in(line) if line.strip() else Row()
            if row and (row.setting or (mark.setting and row.steps)):
                mark, row = self._in_setting(mark, row)
            if row and row.steps:
                mark, row, folder = self._screened(mark, row)
                if row.steps and folder != mark.folder and not draft.steps:
                    mark = changed(mark, folder=folder)
                if row.steps and (folder != mark.folder or draft.ends_before(row)):
                    draft.unqueue(row)
                    return mark, title, folder
            number = mark.lines + 1
            mark = changed(mark, offset=end, lines=mark.lines + is_whole, skipped=mark.skipped + (row is None))
            if not row:
                continue
            is_stub = mark.is_stub or (row.opens_stub and mark.is_subagent)
            mark = changed(mark, messages=mark.messages + row.is_message, is_stub=is_stub)
            for step in () if is_stub else row.steps:
                if step.kind in ("title", "name"):
                    # The client's title is a summary of the turns, so it could tell of those that were kept out.
                    if not mark.has_gaps and (step.kind == "name" or not mark.is_named):
                        title = draft.entitle(changed(step, line=number), title)
                        mark = changed(mark, is_named=step.kind == "name")
                elif step.kind == "pull" and mark.has_gaps:  # it is written again later, so it too could tell of them
                    continue
                # Some clients left out the task of a warm-up, and wrote only the greeting that answers it.
                elif not (mark.is_subagent and step.kind == "answer" and not mark.page and not draft.steps):
                    draft.add(changed(step, line=number))
        return mark, title, None

    def _screened(self, mark: Bookmark, row: Row) -> tuple[Bookmark, Row, str]:
        """The row with only the steps that may be kept, and the folder of the page that they belong on."""
        if row.steps[0].kind in ("title", "name"):
            return mark, row, mark.folder
        mark, folder = self._held_in(mark, row)
        if folder != mark.cwd and folder not in mark.visited:
            mark = changed(mark, visited=(*mark.visited, folder))
        site, launch = self._sites.site(folder, mark), self._sites.site(mark.cwd, mark)
        steps: tuple[Step, ...] = ()
        is_mixed = folder in mark.drawn_on and len({self._sites.site(each, mark).group for each in mark.drawn_on}) > 1
        if not (site.is_excluded or (is_mixed and any(step.kind == "answer" for step in row.steps))):
            steps = tuple(
                step for step in row.steps if not self._screen.withholds(step, (self._transcript.name, mark.offset))
            )
        if len(steps) < len(row.steps) or site.group != launch.group:
            mark = changed(mark, has_gaps=True)
        if any(mark.offset in taken for taken in self._outlook.taken_back):
            steps = ()
        if mark.folder and site == self._sites.site(mark.folder, mark):
            folder = mark.folder
        steps = tuple(step for step in steps if step.kind != "errand")
        return mark, replace(row, steps=steps), "" if site == launch else folder

    def _held_in(self, mark: Bookmark, row: Row) -> tuple[Bookmark, str]:
        """A call that reaches into a fenced folder is held there, and so is its outcome.

        So is what the agent then says, also in later turns, until one of those makes a call elsewhere.
        """
        cwd = folder = masked_folder(row.cwd) or mark.folder or mark.cwd
        for step in row.steps:
            if fenced := masked_folder(self._sites.fenced_folder(step, cwd, mark)):
                folder = fenced
                if step.call:
                    mark = changed(mark, reaching=(*mark.reaching[-_CALLS_AT_ONCE:], (step.call, fenced)))
        reached = (at for call, at in reversed(mark.reaching) for step in row.steps if step.call == call)
        folder = max(reached, key=lambda at: self._sites.site(at, mark).is_excluded, default=folder)
        site, kinds = self._sites.site(folder, mark), {step.kind for step in row.steps}
        if site.is_excluded or site.group not in (None, self._sites.site(mark.cwd, mark).group):
            mark = changed(mark, drawn_on=tuple(sorted({*mark.drawn_on, folder})), is_asked_again=False)
        elif mark.drawn_on and kinds & {"prompt", "script", "slash"}:
            mark = changed(mark, is_asked_again=True)
        elif mark.is_asked_again and "result" in kinds:
            mark = changed(mark, drawn_on=(), is_asked_again=False)
        if mark.drawn_on and "answer" in kinds:
            folder = max(mark.drawn_on, key=lambda each: (self._sites.site(each, mark).is_excluded, each == folder))
        return mark, folder

    def _in_setting(self, mark: Bookmark, row: Row) -> tuple[Bookmark, Row]:
        """Where a client's rows rely on earlier ones: the row as if it said everything itself, and nothing twice."""
        setting = mark.setting or Setting(mark.cwd, "", bool(self._transcript.is_scripted))
        if new := row.setting:
            branch = setting.branch if new.branch is None else masked_name(new.branch)
            is_scripted = setting.is_scripted if new.is_scripted is None else new.is_scripted
            setting = Setting(masked_folder(new.cwd or "") or setting.cwd, branch, is_scripted)
            mark = changed(mark, setting=setting)
        asker: StepKind = "task" if mark.is_subagent else "script" if setting.is_scripted else "prompt"
        folder, steps = setting.cwd or "", []
        for place, step in enumerate(row.steps):
            if (mark.offset, place) in self._outlook.repeats or (mark.is_subagent and step.kind == "title"):
                continue
            cwd = masked_folder(os.path.join(folder, step.cwd)) if step.cwd else folder
            if cwd != folder:  # the call is held where it ran, and so is its outcome
                mark = changed(mark, reaching=(*mark.reaching[-_CALLS_AT_ONCE:], (step.call, cwd)))
            kind = asker if step.kind == "prompt" else step.kind
            text = os.path.join(folder, step.text) if kind in ("edit", "read") else step.text
            steps.append(Step(kind, text, step.call, step.time, cwd, setting.branch or "", mark.is_subagent))
        row.steps, row.cwd = tuple(steps), folder
        return mark, row
