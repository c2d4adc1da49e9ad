"""The server-sent events of a page: the list of runs, and all that happens in one of them."""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from contextlib import ExitStack
from typing import Any

from starlette.concurrency import run_in_threadpool

from research_swarm.contracts.errors import UserError
from research_swarm.room import timeline, views
from research_swarm.room.run_list import RunList
from research_swarm.room.run_status import is_starting
from research_swarm.room.trials import TrialFeed
from research_swarm.room.watcher import RunWatcher
from research_swarm.store.changes import changed_stages
from research_swarm.store.run import Run

_TICK_S = 0.125
"""Half of the time in which an event should be on screen. Waking up is nearly all that an idle room costs."""
_HEARTBEAT_S = 15
_BATCH = 500
_LOOK_EVERY_S, _SHARE_OF_A_CORE = 3, 0.001


class Follower:
    """Follows one run for one page. A message's id is its place in the journal, from which a page can go on."""

    def __init__(self, run: Run, after: int | None) -> None:
        self._run, self._watcher, self._trials = run, RunWatcher(run.root), TrialFeed(run)
        self._sent = run.state.seq if after is None else min(after, run.state.seq)
        self._view: dict[str, Any] = {}
        self._edits: dict[str, list[str]] | None = None
        self._next_look = time.monotonic() + _LOOK_EVERY_S

    def due(self) -> bool:
        if self._watcher.changed():
            self._run.journal.refresh()
        if not self._view or self._sent < self._run.state.seq:
            return True
        if self._view["owned"]:
            return self._watcher.has_lost_owner()
        return self._view["status"] == "starting" or is_starting(self._run.root)

    def looks_for_edits(self) -> bool:
        """Whether it is time to see if approved files were edited, which no event tells."""
        return not self._view["owned"] and time.monotonic() > self._next_look

    def edited(self) -> bool:
        """Whether other files are edited than at the last look. The more there is to hash, the rarer the looks."""
        began, last = time.thread_time(), self._edits
        self._edits = changed_stages(self._run)
        self._next_look = time.monotonic() + max(_LOOK_EVERY_S, (time.thread_time() - began) / _SHARE_OF_A_CORE)
        return self._edits != last

    def message(self) -> str:
        events = self._run.journal.read(after=self._sent, limit=min(_BATCH, self._run.state.seq - self._sent))
        self._sent += len(events)
        self._view = views.detail(self._run)
        data: dict[str, Any] = {"run": self._view, "entries": timeline.entries(events), "seq": self._sent}
        data["search"] = self._trials.updates()
        return f"id: {self._sent}\n{_message('run', data)}"


async def messages(run_list: RunList, key: str | None, after: int | None) -> AsyncIterator[str]:
    yield "retry: 500\n\n"
    with run_list.watched(), ExitStack() as stack:
        follower, listed, beat = None, None, time.monotonic()
        while True:
            last = run_list.closed.is_set()  # a search's room closes with it, and the page should see how it ended
            try:
                if key and not follower:
                    follower = Follower(stack.enter_context(await run_in_threadpool(run_list.open, key)), after)
                    run_list.recheck(key)
                if follower and follower.due():
                    yield await run_in_threadpool(follower.message)
                elif follower and follower.looks_for_edits() and await run_in_threadpool(follower.edited):
                    run_list.recheck(key)
                    yield await run_in_threadpool(follower.message)
            except UserError as error:
                key = follower = None
                yield _message("lost", str(error))
            if run_list.summaries is not listed:
                listed = run_list.summaries
                yield _message("runs", listed)
            if last:
                return
            if time.monotonic() > beat + _HEARTBEAT_S:  # only a write finds out that the page has gone
                beat = time.monotonic()
                yield ":\n\n"
            await asyncio.sleep(_TICK_S)


def _message(name: str, data: object) -> str:
    return f"event: {name}\ndata: {json.dumps(data)}\n\n"
