"""Agents as the proposer: explorers fill the backlog, implementors work it off, and a distiller sums up."""

import math
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import count
from typing import Literal

from research_swarm.contracts import events as ev
from research_swarm.contracts import search as se
from research_swarm.contracts.errors import Interrupted
from research_swarm.contracts.search import Params
from research_swarm.engine.context import Assignment, Context
from research_swarm.store import files
from research_swarm.workflows.optimize import board, briefs
from research_swarm.workflows.optimize.evaluator import Evaluator
from research_swarm.workflows.optimize.manager import Proposal, parent_for
from research_swarm.workflows.optimize.setup import Launch
from research_swarm.workflows.optimize.state import BASELINE, Trial
from research_swarm.workflows.optimize.tools import board_tools, params_tool
from research_swarm.workflows.optimize.worktrees import Worktree, remove_worktrees

ROLES = ("explorer", "implementor", "distiller")
IDEAS_A_TURN = 3
DISTIL_EVERY = 5
MAX_REPAIRS = 2


@dataclass(frozen=True)
class _AgentTask:
    """What one agent is at work on."""

    role: str
    name: str
    parent: Trial
    idea: se.IdeaPosted | None
    stop: threading.Event


class AgentProposer:
    def __init__(self, context: Context, evaluator: Evaluator, launch: Launch) -> None:
        self._context, self._evaluator, self._launch = context, evaluator, launch
        self._search, self._journal, self._jobs = evaluator.search, context.run.journal, context.settings.jobs
        self._pool = ThreadPoolExecutor(self._jobs)
        self._turns: dict[Future[Proposal | None], _AgentTask] = {}
        self._ready: list[Proposal] = []
        self._watched = [trial for trial in self._search.trials.values() if not trial.runs]
        self._known, self._barren = len(self._search.trials), 0
        last = max((note.seq for note in self._search.notes if note.kind == "insight"), default=0)
        self._distilled = sum(
            t.number > 0 and bool(t.runs) and t.runs[0].seq < last for t in self._search.trials.values()
        )

    @property
    def busy(self) -> int:
        return len(self._turns)

    @property
    def exhausted(self) -> str:
        with self._journal.reading():
            spent = self._stalled and not (self._turns or self._ready or self._backlog())
        return f"The agents' last {self._barren} turns gave nothing new to try." if spent else ""

    def take(self) -> Proposal | None:
        while self._ready:
            if not self._search.trials[(proposal := self._ready.pop(0)).parent].halted:
                return proposal
        return None

    def work(self, places: int, room: float) -> None:
        if self._collect():
            return  # what is ready comes before any new turn
        with self._journal.reading():
            self._follow_trials()
            for _ in range(places):
                if not (turn := self._next_turn(room)):
                    break
                self._barren += turn.role != "distiller"
                future = self._pool.submit(self._take_turn, turn)
                self._turns[future] = turn

    def close(self) -> None:
        """Stops the agents. An idea that one was working on waits for the next launch."""
        for turn in self._turns.values():
            turn.stop.set()
        self._pool.shutdown()
        if not self._launch.keep_worktrees:
            remove_worktrees(self._context.run)

    @property
    def _stalled(self) -> bool:
        return self._barren >= 2 + 2 * self._jobs

    def _collect(self) -> bool:
        ended = False
        for future, turn in list(self._turns.items()):
            halted = turn.role == "implementor" and turn.parent.halted
            if future.done():
                del self._turns[future]
                ended = True
                if not (halted and isinstance(future.exception(), Interrupted)) and (proposal := future.result()):
                    self._ready.append(proposal)
            elif halted:
                turn.stop.set()
        return ended

    def _follow_trials(self) -> None:
        """Asks for the repair of new code that failed, a few times in a row at most."""
        trials = self._search.trials
        if new := [trials[number] for number in range(self._known, len(trials))]:
            self._watched, self._known, self._barren = [*self._watched, *new], len(trials), 0
        for trial in [trial for trial in self._watched if trial.runs]:
            self._watched.remove(trial)
            repairs, earlier = 0, trial
            while earlier.started.kind == "debug":
                repairs, earlier = repairs + 1, trials[earlier.started.parent]
            if trial.error and not trial.halted and trial.started.kind != "params" and repairs < MAX_REPAIRS:
                board.post_idea(self._search, "manager", f"Repair trial {trial.number}", {}, trial.number)

    def _backlog(self) -> list[se.IdeaPosted]:
        """The ideas in words that nobody has taken."""
        ideas = [*(turn.idea for turn in self._turns.values()), *(proposal.idea for proposal in self._ready)]
        taken = {idea.seq for idea in ideas if idea}
        return [idea for idea in self._search.waiting if not idea.params and idea.seq not in taken]

    def _next_turn(self, room: float) -> _AgentTask | None:
        search, roles = self._search, [turn.role for turn in self._turns.values()]
        backlog = [idea for idea in self._backlog() if not parent_for(search, idea).halted]
        coming = roles.count("implementor") + len(self._ready)
        wanted = min(room, self._jobs) - len(search.waiting)
        idea = None
        if coming >= room:
            return None
        if search.finished - self._distilled >= DISTIL_EVERY and "distiller" not in roles:
            role, self._distilled = "distiller", search.finished
        elif backlog:
            role, idea = "implementor" if search.setup.editable else "explorer", backlog[0]
        elif not self._stalled and roles.count("explorer") < math.ceil(wanted / IDEAS_A_TURN):
            role = "explorer"
        else:
            return None
        if self._launch.one_of_each and role in roles:
            return None
        names = {turn.name for turn in self._turns.values()}
        name = next(name for number in count(1) if (name := f"{role}-{number}") not in names)
        return _AgentTask(role, name, parent_for(search, idea), idea, threading.Event())

    def _take_turn(self, turn: _AgentTask) -> Proposal | None:
        search, run, idea = self._search, self._context.run, turn.idea
        worktree = Worktree(run, turn.name, turn.parent.started.snapshot)
        lab = self._evaluator.lab(turn.stop)
        lab.readable = [run.snapshots.repository]
        params = dict(turn.parent.started.params)
        assignment = Assignment(
            role=turn.role,
            name=turn.name,
            workspace=worktree.path,
            writes=search.setup.editable if turn.role == "implementor" else [],
            brief=briefs.brief(search, self._task(turn)),
            tools=[*board_tools(search, turn.name), params_tool(search, params)],
        )
        try:
            words = replace(self._context, lab=lab).delegate(assignment)
        except Interrupted:
            self._journal.append(ev.AgentEnded(agent=turn.name, status="stopped"))
            raise
        if turn.role == "distiller" and words.strip():
            self._journal.append(se.NotePosted(author=turn.name, text=words[: board.MAX_CHARACTERS], kind="insight"))
        elif idea and turn.role == "explorer":
            self._journal.append(se.IdeaDropped(idea=idea.seq, reason="given to an explorer, to turn into parameters"))
        elif idea:
            return self._candidate(turn, idea, worktree, params, words)
        return None

    def _task(self, turn: _AgentTask) -> str:
        place = f"Your folder holds the experiment as trial {turn.parent.number} ran it."
        if turn.role == "distiller":
            return f"{place} Say what the trials so far have taught."
        if not turn.idea:
            return f"{place} Post up to {IDEAS_A_TURN} new ideas."
        if turn.role == "explorer":
            return f"{place} The user asks for this. Post it as ideas with parameters.\n\n{turn.idea.text}"
        parent = briefs.describe(self._search, turn.parent)
        return f"{place} {_kind(turn.parent).capitalize()} by this idea:\n\n{turn.idea.text}\n\n## Its parent\n{parent}"

    def _candidate(
        self, turn: _AgentTask, idea: se.IdeaPosted, worktree: Worktree, params: Params, words: str
    ) -> Proposal | None:
        editable, changed, base = self._search.setup.editable, worktree.changed(), turn.parent.started
        forbidden = [name for name in changed if not files.is_under(name, editable)]
        if forbidden or not (changed or params != base.params):
            reason = f"{forbidden[0]} was changed, and is not editable" if forbidden else f"no change was made: {words}"
            self._journal.append(se.IdeaDropped(idea=idea.seq, reason=reason[:500]))
            return None
        snapshot, code = worktree.commit(f"{idea.text}\n\n{words}", editable) if changed else (base.snapshot, base.code)
        return Proposal(
            parent=base.trial,
            params=params,
            snapshot=snapshot,
            code=code,
            author=turn.name,
            kind=_kind(turn.parent) if changed else "params",
            idea=idea,
        )


def _kind(parent: Trial) -> Literal["draft", "debug", "improve"]:
    return "draft" if parent.number == BASELINE else "debug" if parent.error else "improve"
