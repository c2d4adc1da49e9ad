"""The checks of a thread's plan, its deliverable and its answers to the critic."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from research_swarm.checks.handed_in import repeated
from research_swarm.checks.view import StageView
from research_swarm.contracts import events as ev
from research_swarm.contracts.outcome import Outcome
from research_swarm.contracts.team import DIRECTOR, Team
from research_swarm.report.sources import Sources
from research_swarm.store import files, handins
from research_swarm.workflows.ask.formats import Approach, Critique, Objection, Responses
from research_swarm.workflows.ask.repository import WORKTREE
from research_swarm.workflows.ask.thread import options_of, turn_of
from research_swarm.workflows.common.sourced_prose import sourced_prose

_SPECIALISTS = {DIRECTOR, "paper-reader", "arxiv-reader", "planner", "coder", "experimenter", "reviewer", "maintainer"}
_SPECIALISTS |= {"explorer", "implementor", "distiller"}
"""The roles that cannot take a task: their prompts are about the files of a stage of their own."""


def task_team(context: StageView) -> Team:
    """The run's own team, with the roles that can take a task."""
    team = handins.load(context.run.team, "team.json", Team)
    team.roles = {name: role for name, role in team.roles.items() if name not in _SPECIALISTS and "Write" in role.tools}
    return team


def task_graph(context: StageView) -> Iterator[Outcome]:
    turn, team = turn_of(context.run, context.stage), task_team(context)
    file = turn.path("plan.json")
    approach = context.load(file, Approach)
    names, roles, skills = [task.name for task in approach.tasks], list(team.roles), list(team.skills)
    yield from repeated(names, file)
    if options_of(context.run).repo and turn.number == 1 and approach.deliverable != "patch":
        yield Outcome.failed('The user gave a repository to change, so the deliverable is "patch".', file)
    for task in approach.tasks:
        wanted = [("role", [task.role], roles), ("skill", task.skills, skills), ("task", task.after, names)]
        faults = [
            f"There is no {kind} {name!r}. There are: {', '.join(known) or 'none'}."
            for kind, given, known in wanted
            for name in given
            if name not in known
        ]
        yield Outcome.failed(" ".join(faults), task.name) if faults else Outcome.passed(subject=task.name)
    try:
        TopologicalSorter({task.name: task.after for task in approach.tasks}).prepare()
    except CycleError as error:
        yield Outcome.failed(f"These tasks wait for each other: {' -> '.join(error.args[1])}. Remove an `after`.", file)


def deliverable(context: StageView) -> Iterator[Outcome]:
    turn = turn_of(context.run, context.stage)
    yield from sourced_prose(context, turn.answer)
    if not turn.is_patch(context.run) and not Sources.of(context.run).cited_in(context.read(turn.answer)).citables:
        yield Outcome.not_checked("It cites no source, so it rests on what the model remembers.", turn.answer)


def findings_of(context: StageView) -> list[Objection]:
    file = turn_of(context.run, context.stage).path("critique.json")
    critique = handins.load_if_valid(context.workspace, file, Critique)
    return critique.findings if critique else []


def distinct_findings(context: StageView) -> Iterator[Outcome]:
    yield from repeated((finding.id for finding in findings_of(context)), "critique.json")


def findings_answered(context: StageView) -> Iterator[Outcome]:
    """A finding is fixed or disputed, and nothing is fixed by leaving the work as the critic saw it."""
    turn = turn_of(context.run, context.stage)
    file = turn.path("responses.json")
    responses = {response.finding: response for response in context.load(file, Responses).responses}
    work = [turn.answer, turn.evidence, *([WORKTREE] if turn.is_patch(context.run) else [])]
    drafts = [event.files for event in context.run.journal.find(ev.Checked) if event.stage == turn.stage("synthesis")]
    seen = {name: sha for name, sha in drafts[-1].items() if files.is_under(name, work)}
    unchanged = seen == files.hashes(context.workspace, work)
    for finding in findings_of(context):
        if not (response := responses.get(finding.id)):
            yield Outcome.failed(f"It has no response in {file}: {finding.text}", finding.id)
        elif response.outcome == "disputed":
            yield Outcome.not_checked(f"The critic's finding is disputed: {response.text}", finding.id)
        elif unchanged:
            yield Outcome.failed("It is called fixed, but nothing has changed since the critic read it.", finding.id)
        else:
            yield Outcome.passed("It is answered.", finding.id)
