"""What agents are told of the work that was there before their run."""

from research_swarm.contracts import events as ev
from research_swarm.contracts.handins import PLAN
from research_swarm.contracts.workflow import Stage
from research_swarm.recall.index import told
from research_swarm.store.run import Run


def starting_point(stage: Stage, run: Run) -> str:
    known = [told(event.paper, event.runs) for event in run.journal.find(ev.ReadBefore)]
    if known and PLAN in stage.hand_ins:
        return " ".join([*known, "The planner's `recall` tool finds what was tested there, and how it came out."])
    return ""
