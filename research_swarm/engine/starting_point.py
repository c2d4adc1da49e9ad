"""What agents are told of the work that was there before their run."""

from collections.abc import Iterator

from research_swarm.contracts import events as ev
from research_swarm.contracts.handins import EXPERIMENTS, PLAN, REPORT, REVIEW, TRACE
from research_swarm.contracts.workflow import Stage
from research_swarm.recall.index import told
from research_swarm.store.run import Run

# By a file that the stage hands in, what given code means for that stage.
_WITH_GIVEN_CODE = {
    PLAN: """\
Read its README and the source that the objective concerns, and design nothing that it already has. Make each \
requirement an equation or a step of the paper that one of its functions is meant to implement, and name that \
function in plan.md. The hypotheses test the paper's claims with this code as it is.""",
    TRACE: """\
Your job is an audit, not a rewrite, and this overrides any note to follow the paper or to implement it yourself.
- Get it running with the smallest edits, and reformat nothing: the report prints every change. Put what you add in \
new files. code/ and code/src are on the import path, so it need not be installed, but requirements.txt must name \
what it imports. Its own tests need not pass.
- Link each requirement to the function that the repository already has. Its own tests may serve, where they assert \
values.
- Read each linked function beside the paper: formulas, constants, defaults, the order of steps, and what is missing \
or added. List each difference in `departures` of trace.json, or write [] if there is none.
- Leave a departure in place unless the objective asks you to mend it, since the user wants to know how this code \
behaves. Let your test assert what the code does, and say in a comment what the paper would give.""",
    EXPERIMENTS: "Measure it through its own functions. A departure that code/trace.json lists is no defect.",
    REVIEW: """\
Read the linked functions and what the agents added; the rest, and its style, are not under review. Leaving a \
departure in place is right, and no finding, if code/trace.json lists it under `departures`. One that is missing or \
misread there is a major finding on code/trace.json, and so is a needless edit of the given code.""",
    REPORT: """\
The engine prints its commit, the `departures` of code/trace.json and every edit. Say what they mean for the \
claims, and do not call the given code ours.""",
}


def starting_point(stage: Stage, run: Run) -> str:
    return "\n\n".join(_paragraphs(stage, run))


def _paragraphs(stage: Stage, run: Run) -> Iterator[str]:
    due = (*stage.hand_ins, *stage.requires)
    if given := run.state.given_code:
        for advice in [text for name, text in _WITH_GIVEN_CODE.items() if name in due][:1]:
            yield f"code/ began as a copy of an existing repository, {given.source}. {advice}"
    if earlier := run.state.started_from:
        yield (
            f"This run goes on from the run {earlier.run}, whose objective was: {earlier.objective}\n"
            f"Its files are in place: {', '.join(f'{name}/' for name in ('papers', *earlier.paths))}. Read those of "
            "your stage, keep what serves the new objective, and add what is missing. A job is not run again while "
            "its command, its point and the files that it sees are unchanged, so put new code and experiments in new "
            "files, and drop from experiments.json what the objective does not need."
        )
    if PLAN in due and (known := [told(event.paper, event.runs) for event in run.journal.find(ev.ReadBefore)]):
        yield " ".join([*known, "The planner's `recall` tool finds what was tested there, and how it came out."])
