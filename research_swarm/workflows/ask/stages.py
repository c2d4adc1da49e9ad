"""The stages of `ask`. Each turn of the thread has stages of its own, which its plan fills in."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from research_swarm.checks.evidence import quotes, references
from research_swarm.contracts.evidence import EVIDENCE, Evidence
from research_swarm.contracts.settings import Settings
from research_swarm.contracts.workflow import Stage, Workflow
from research_swarm.engine.context import Context
from research_swarm.workflows.ask import briefs
from research_swarm.workflows.ask.checks import (
    deliverable,
    distinct_findings,
    findings_answered,
    findings_of,
    task_graph,
)
from research_swarm.workflows.ask.digest import digest
from research_swarm.workflows.ask.formats import Approach, AskOptions, Change, Critique, Responses
from research_swarm.workflows.ask.merge import add_worktree, merge, restore_worktree
from research_swarm.workflows.ask.patch import gate, make_patch, repository_tests, run_tests
from research_swarm.workflows.ask.report import publish
from research_swarm.workflows.ask.repository import WORKTREE
from research_swarm.workflows.ask.thread import ThreadTurn, latest_diff, turns
from research_swarm.workflows.common.evidence_tools import evidence_tools
from research_swarm.workflows.common.references import look_up_references

_Ungated = partial(Stage, gate=False)


def ask(settings: Settings) -> Workflow:
    options = AskOptions.model_validate(settings.options)
    opening = [_Ungated("worktree", run=add_worktree, writes=[WORKTREE])] if options.repo else []
    first = next(_stages(ThreadTurn(1, "", options.mode), None, patch=bool(options.repo)))
    return Workflow(
        "ask",
        [*opening, first],
        tools=evidence_tools(),
        expand=_rest,
        restore=restore_worktree,
        diff=latest_diff,
        revise_from=lambda run: turns(run)[-1].final,
        publish=publish,
    )


def _rest(context: Context) -> list[Stage]:
    run = context.run
    return [stage for turn in turns(run) for stage in _stages(turn, turn.approach(run), patch=turn.is_patch(run))][1:]


def _stages(turn: ThreadTurn, approach: Approach | None, *, patch: bool) -> Iterator[Stage]:
    if turn.mode == "digest":
        yield _Ungated(turn.final, run=digest, writes=[turn.evidence, turn.path("digest.json")], checks=[quotes])
        return
    if turn.mode == "full":
        yield from _groundwork(turn, approach)
        yield _writing(turn, "synthesis", patch=patch)
        critique = turn.path("critique.json")
        yield _Ungated(
            turn.stage("critique"),
            objective=briefs.critique,
            roles={"critic": critique},
            hand_ins={critique: Critique},
            checks=[distinct_findings],
        )
        last = _writing(turn, "revision", turn.path("responses.json"), patch=patch)
        last = replace(
            last,
            objective=briefs.revision,
            hand_ins={**last.hand_ins, turn.path("responses.json"): Responses},
            prechecks=[*last.prechecks, findings_answered],
            skip=None if patch else _nothing_to_revise,  # a patch's gate is here
        )
    else:
        last = _writing(turn, "answer", patch=patch)
    yield replace(last, gate=patch, show=gate, show_edits=patch)
    if patch:
        yield _Ungated(turn.stage("merge"), run=merge, writes=[turn.diff])


def _groundwork(turn: ThreadTurn, approach: Approach | None) -> Iterator[Stage]:
    plan, tasks = turn.path("plan.json"), approach.tasks if approach else []
    yield _Ungated(
        turn.stage("plan"),
        objective=briefs.plan,
        roles={"planner": plan},
        hand_ins={plan: Approach},
        checks=[task_graph],
    )
    for task in tasks:
        folder = turn.path(f"tasks/{task.name}")
        yield _Ungated(
            turn.stage(f"task-{task.name}"),
            objective=partial(briefs.task, task),
            roles={task.role: [folder, f"{folder}/{EVIDENCE}"]},
            skills=task.skills,
            requires=[f"{folder}/notes.md"],
            hand_ins={f"{folder}/{EVIDENCE}": Evidence},
            actions=[look_up_references],
            checks=[quotes, references],
            after=[turn.stage(f"task-{name}") for name in task.after] or [turn.stage("plan")],
        )
    yield _Ungated(
        turn.stage("analysis"),
        objective=briefs.analysis,
        roles={"researcher": turn.path("analysis.md")},
        requires=[turn.path("analysis.md")],
        after=[turn.stage(f"task-{task.name}") for task in tasks] or [turn.stage("plan")],
        skip=lambda _: None if tasks else "The plan has no tasks, so there are no notes to weigh.",
    )


def _writing(turn: ThreadTurn, name: str, *more: str, patch: bool) -> Stage:
    stage = _Ungated(
        turn.stage(name),
        objective=briefs.synthesis,
        roles={"writer": [turn.answer, turn.evidence, *more]},
        requires=[turn.answer],
        hand_ins={turn.evidence: Evidence},
        actions=[look_up_references],
        checks=[quotes, references, deliverable],
    )
    if not patch:
        return stage
    return replace(
        stage,
        roles={"maintainer": [WORKTREE, turn.answer, turn.path("change.json"), *more]},
        hand_ins={turn.path("change.json"): Change},
        prechecks=[deliverable],
        actions=[make_patch, run_tests],
        checks=[repository_tests],
        writes=[turn.diff],
    )


def _nothing_to_revise(context: Context) -> str | None:
    return (
        None if findings_of(context) or context.run.state.stages[context.stage].feedback else "There are no findings."
    )
