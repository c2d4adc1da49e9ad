"""Runs a workflow on a run that this process owns: which stages are next, and how the run ends."""

import copy
import errno
import sqlite3
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import anyio

from research_swarm.contracts import events as ev
from research_swarm.contracts.errors import Interrupted, Paused, UserError
from research_swarm.contracts.team import Team
from research_swarm.contracts.workflow import Workflow
from research_swarm.controllers.base import in_thread
from research_swarm.engine import graph
from research_swarm.engine.agents import Agents
from research_swarm.engine.context import Context
from research_swarm.engine.questions import Person, Questions, nobody
from research_swarm.engine.rollback import finish_rollback, notice_changes
from research_swarm.engine.stage_loop import StageLoop
from research_swarm.engine.tools import standard_tools
from research_swarm.lab import leftovers, receipts
from research_swarm.lab.lab import Lab
from research_swarm.lab.sandbox import Sandbox
from research_swarm.store.run import Run


class Engine:
    def __init__(
        self,
        run: Run,
        workflow: Workflow,
        team: Team,
        sandbox: Sandbox,
        *,
        person: Person = nobody,
        env: Mapping[str, str] | None = None,
        secrets: Sequence[Path] = (),
    ) -> None:
        self.run, self._workflow, self._team = run, workflow, team
        self._steps: Counter[tuple[str, int]] = Counter()
        self._lab = Lab(run, sandbox, secrets=secrets)
        self._questions = Questions(run, person, self._lab.stop, sandboxed=sandbox.kind != "none")
        self._stages = graph.resolve(workflow.stages, team, run.state.settings)
        tools = [*standard_tools(lambda name: self._stages[name], self._questions), *workflow.tools]
        self._agents = Agents(team, tools, self._questions, env or {})

    async def drive(self, until: str | None = None) -> None:
        """Works until the run is delivered or cannot go on, and records which.

        A `UserError`, a cancellation and a fault of ours are recorded too, and then raised.
        """
        stopped = None
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._watch_for_stop, tasks.cancel_scope)
                stopped = await self._work(until)
                tasks.cancel_scope.cancel()
        except BaseExceptionGroup as group:
            error = _first(group)
            if isinstance(error, KeyboardInterrupt | SystemExit | anyio.get_cancelled_exc_class()):
                raise error from None
            if not isinstance(error, Interrupted) and self.run.in_place:
                pause = isinstance(error, Paused) or disk_is_full(error)
                stopped = ev.RunStopped(status="paused" if pause else "failed", error=explain(error))
                if not pause:
                    raise error from None
        finally:
            self._lab.stop.set()
            await self._agents.close()
            self._lab.wait_for_jobs()
            if self.run.state.stop_requested:
                leftovers.cancel(self.run)
            stopped = self._moved() or stopped or self._interrupted()
            self.run.journal.append(ev.RunStopped(status=stopped.status, error=stopped.error))

    def apply_answer(self, stage: str) -> None:
        """Acts on the answer at a gate, and does no more."""
        self._declare()
        self._loop(stage).apply_answer()

    async def _work(self, until: str | None) -> ev.RunStopped:
        state, stop = self.run.state, self._lab.stop
        paused = ev.RunStopped(status="paused", error=f"Paused after {until}, as --until asked.")
        await in_thread(self._prepare, stop)
        while ready := await in_thread(self._next_wave, stop):
            if self._reached(until):
                return paused
            if waiting := await self._advance(ready):
                return self._waiting(waiting[0])
            if self._reached(until) and not all(stage.done for stage in state.stages.values()):
                return paused
        await in_thread(self._publish, stop)
        return ev.RunStopped(status="completed")

    def _prepare(self) -> None:
        finish_rollback(self.run, self._workflow)
        receipts.sweep(self.run)
        leftovers.take_up(self._lab)
        sources = [f"workspace/sources/{path.name}" for path in self.run.workspace.glob("sources/S*")]
        self.run.record(["workspace/papers", "team", *sources], only_new=True)

    def _next_wave(self) -> list[StageLoop]:
        """The stages that can run now, side by side."""
        notice_changes(self.run)
        self._declare()
        for loop in map(self._loop, self._stages):
            if loop.loop_due:
                loop.follow_loop()
        self._declare()
        stages = self.run.state.stages
        graph.require_reducers(self._workflow, self.run.state)
        return [self._loop(n) for n, s in stages.items() if not s.done and all(stages[a].done for a in s.after)]

    async def _advance(self, ready: list[StageLoop]) -> list[str]:
        """Returns the stages that are left waiting for a person."""
        waiting: list[str] = []

        async def advance(loop: StageLoop) -> None:
            if not await loop.advance():
                waiting.append(loop.stage.name)

        async with anyio.create_task_group() as tasks:
            for loop in ready:
                tasks.start_soon(advance, loop)
        return sorted(waiting, key=lambda name: self.run.state.stages[name].status != "failed")

    def _reached(self, until: str | None) -> bool:
        return until in self.run.state.stages and self.run.state.stages[until or ""].done

    def _moved(self) -> ev.RunStopped | None:
        if self.run.in_place:
            return None
        old = self.run.root
        self.run.follow_move()
        where = f"moved to {self.run.root}" if self.run.in_place else "removed"
        return ev.RunStopped(status="paused", error=f"The run's folder, {old}, was {where} while it was at work.")

    def _interrupted(self) -> ev.RunStopped:
        active = [name for name, stage in self.run.state.stages.items() if stage.status in ("running", "human_review")]
        where = f"in {', '.join(active)}" if active else "between stages"
        return ev.RunStopped(status="cancelled", error=f"It was stopped {where}.")

    def _waiting(self, name: str) -> ev.RunStopped:
        stage = self.run.state.stages[name]
        if stage.status != "failed":
            return ev.RunStopped(status="human_review")
        problems = "; ".join(str(problem) for problem in stage.problems)
        return ev.RunStopped(status="failed", error=f"The checks of {name} never passed: {problems}"[:4000])

    def _declare(self) -> None:
        if expand := self._workflow.expand:
            if not self.run.state.stages:
                self._record_stages()
            stages = [*self._workflow.stages, *expand(self._context(""))]
            self._stages = graph.resolve(stages, self._team, self.run.state.settings)
        self._record_stages()

    def _record_stages(self) -> None:
        after = {name: list(stage.after or ()) for name, stage in self._stages.items()}
        if after != {name: stage.after for name, stage in self.run.state.stages.items()}:
            self.run.journal.append(ev.StagesDeclared(after=after))

    def _loop(self, name: str) -> StageLoop:
        graph.require_known("stage", name, self._stages)
        stage = self._stages[name]
        take_turn = partial(self._agents.take_turn, stage, stages=list(self._stages.values()))
        return StageLoop(stage, self.run, self._questions, partial(self._context, name), take_turn, self._steps)

    def _context(self, stage: str) -> Context:
        lab = copy.copy(self._lab)
        lab.environment, lab.permit = self._lab.environment, partial(self._questions.permit, stage)
        with self.run.journal.reading() as state:
            loop = self._stages[stage].loop if stage else None
            return Context(
                run=self.run,
                stage=stage,
                lab=lab,
                state=graph.shared_state(self._workflow, state),
                can_loop=bool(loop and state.stages[loop.to].returns < loop.limit),
                assign=self._agents.assign,
            )

    def _publish(self) -> None:
        from research_swarm.report import keep_delivered, publish

        leftovers.discard(self.run)
        keep_delivered(self.run)
        if self._workflow.publish:
            self._workflow.publish(self._context(""))
        else:
            publish(self.run)

    async def _watch_for_stop(self, work: anyio.CancelScope) -> None:
        while not self.run.state.stop_requested:
            await anyio.sleep(0.2)
            self.run.journal.refresh()
            self.run.require_in_place()
        work.cancel()


def disk_is_full(error: BaseException) -> bool:
    if isinstance(error, sqlite3.OperationalError):
        return error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
    return isinstance(error, OSError) and (error.errno in (errno.ENOSPC, errno.EDQUOT) or "No space" in str(error))


def explain(error: BaseException) -> str:
    if disk_is_full(error):
        return f"The disk is full: the run's, or that of {tempfile.gettempdir()}. Free some space, then resume."
    return str(error) if isinstance(error, Paused | UserError) else f"{type(error).__name__}: {error}"


def _first(error: BaseException) -> BaseException:
    """The error that stopped the others."""
    while isinstance(error, BaseExceptionGroup):
        error = min(map(_first, error.exceptions), key=lambda inner: isinstance(inner, Interrupted))
    return error
