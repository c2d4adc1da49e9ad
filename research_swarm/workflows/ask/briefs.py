"""What the agents are told in each stage of a turn."""

from string import ascii_uppercase

from research_swarm.engine.context import Context
from research_swarm.workflows.ask.checks import findings_of, task_team
from research_swarm.workflows.ask.formats import Task
from research_swarm.workflows.ask.repository import WORKTREE
from research_swarm.workflows.ask.thread import ThreadTurn, options_of, turn_of, turns
from research_swarm.workflows.common import evidence_briefs
from research_swarm.workflows.common.text import join, listed

_FORMS = {
    "report": "the answer first, then the evidence under headings, then what remains unknown",
    "comparison": "the recommendation first, then one table with the same criteria for each option, then the "
    "conditions under which the choice changes",
    "design": "goals and constraints, the design, the alternatives and why they lost, and the risks",
    "memo": "a page at most: the decision that is asked for, its reasons, and the next step",
    "slide outline": "a `##` heading for each slide that states its point, with a few bullets under it",
    "patch": "a unified diff in a fenced block, and why. No repository was given, so say that it is untested",
}


def plan(context: Context) -> str:
    turn, team = turn_of(context.run, context.stage), task_team(context)
    forms = dict(_FORMS)
    if options_of(context.run).repo:
        patch = {"patch": "a change to the repository, with its tests"}
        forms = patch if turn.number == 1 else forms | patch
    return _about(
        context,
        f"Choose the one deliverable that answers the request, and the fewest tasks that find out what it needs. The "
        f"planner writes only {turn.path('plan.json')}; there are no hypotheses and no experiments. A task gathers "
        "evidence into notes of its own, and most suit the researcher. The engine adds the analysis, the writing, a "
        "critique and a revision, so plan none of those.",
        listed("Deliverables", (f"{name}: {form}" for name, form in forms.items())),
        listed("Roles", (f"{name}: {role.description}" for name, role in team.roles.items())),
        listed("Skills", (f"{name}: {skill.description}" for name, skill in team.skills.items())),
        evidence_briefs.sources(context),
        evidence_briefs.claims(context),
    )


def task(planned: Task, context: Context) -> str:
    turn = turn_of(context.run, context.stage)
    approach, folder = turn.approach(context.run), turn.path(f"tasks/{planned.name}")
    prefix = _prefix(turn, ascii_uppercase[approach.tasks.index(planned) if approach else 0])
    return _about(
        context,
        f"One task on the way to the answer: {planned.objective}",
        f"In place of its usual files, the {planned.role} writes {folder}/notes.md, with what was found and what was "
        f"not, and {folder}/evidence.json. Other tasks may quote the same sources, so number your claims {prefix}1, "
        f"{prefix}2 and so on.",
        listed("Notes to build on", (turn.path(f"tasks/{name}/notes.md") for name in planned.after)),
        evidence_briefs.sources(context),
    )


def analysis(context: Context) -> str:
    turn = turn_of(context.run, context.stage)
    return _about(
        context,
        f"The researcher weighs the notes in {turn.path('tasks')}/ against each other, and writes only "
        f"{turn.path('analysis.md')}: what the evidence establishes, where sources disagree and which to believe, "
        "and what is still unknown.",
        _outline(context),
        evidence_briefs.claims(context),
    )


def synthesis(context: Context) -> str:
    turn = turn_of(context.run, context.stage)
    approach = turn.approach(context.run)
    if approach and approach.tasks:
        basis = f"Work from {turn.path('analysis.md')} and the notes in {turn.path('tasks')}/."
    else:
        basis = "Nobody has done groundwork for this request, so find out yourself what it needs."
    return _about(context, _making(context, turn), basis, _outline(context), *_evidence(context, turn))


def critique(context: Context) -> str:
    turn = turn_of(context.run, context.stage)
    tested = [o for o in context.run.state.stages[turn.stage("synthesis")].outcomes if "tree" in o.data]
    return _about(
        context,
        f"The critic examines {turn.answer} against the request and its evidence, and writes "
        f"{turn.path('critique.json')}. Each finding is a mandatory fix in the next stage; nobody mends it now.",
        *(f"The change is {turn.diff}. Its tests: {outcome.message}" for outcome in tested),
        _outline(context),
        evidence_briefs.claims(context),
    )


def revision(context: Context) -> str:
    turn, findings = turn_of(context.run, context.stage), findings_of(context)
    return _about(
        context,
        f"Revise the work in place, and answer each of the critic's findings in {turn.path('responses.json')}. "
        "Fix a finding unless evidence shows that it is wrong; the user is shown each dispute.",
        listed("Mandatory fixes", (f"{finding.id}: {finding.text}" for finding in findings))
        or "The critic found nothing, so `responses` is empty. Change only what the user asks for.",
        _making(context, turn),
        *_evidence(context, turn),
    )


def _making(context: Context, turn: ThreadTurn) -> str:
    if turn.is_patch(context.run):
        command = options_of(context.run).test_command
        return (
            f"The maintainer makes the change in {WORKTREE}/, explains it to the user in {turn.answer}, and writes "
            f"{turn.path('change.json')}." + (f" The user's test command is `{command}`." if command else "")
        )
    approach, prefix = turn.approach(context.run), _prefix(turn, "W")
    form = f"a {approach.deliverable}: {_FORMS[approach.deliverable]}" if approach else "in the form that suits it"
    return (
        f"The writer writes the deliverable as {turn.answer}, {form}. The page shows the request as its title. Further "
        f"claims, numbered {prefix}1, {prefix}2 and so on, go into {turn.evidence}, whose lists may be empty."
    )


def _evidence(context: Context, turn: ThreadTurn) -> list[str]:
    stored = [] if turn.is_patch(context.run) else [evidence_briefs.sources(context)]
    return [evidence_briefs.QUOTED_NUMBERS, *stored, evidence_briefs.claims(context)]


def _prefix(turn: ThreadTurn, letter: str) -> str:
    return letter if turn.number == 1 else f"{letter}{turn.number}_"


def _outline(context: Context) -> str:
    approach = turn_of(context.run, context.stage).approach(context.run)
    return listed(f"The {approach.deliverable} must cover", approach.outline) if approach else ""


def _about(context: Context, *paragraphs: str) -> str:
    """A brief, with what holds for the whole turn."""
    turn = turn_of(context.run, context.stage)
    earlier = [f"{other.answer}, to: {other.request[:300]}" for other in turns(context.run)[: turn.number - 1]]
    return join(
        f"The request to answer now is the user's follow-up, word for word:\n{turn.request}" if earlier else "",
        listed("Earlier answers in this thread", earlier),
        f"A worktree of the user's repository is in {WORKTREE}/." if options_of(context.run).repo else "",
        *paragraphs,
    )
