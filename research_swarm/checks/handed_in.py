"""How a check reads the hand-ins of earlier stages."""

from collections import Counter
from collections.abc import Iterable, Iterator

from research_swarm.checks.sources import evidence_files
from research_swarm.checks.view import StageView
from research_swarm.contracts.handins import CLAIMS, PLAN, TRACE, Claim, Claims, Plan, Trace
from research_swarm.contracts.outcome import Outcome
from research_swarm.store.handins import load_if_valid


def plan_of(context: StageView) -> Plan | None:
    """None if the stage that writes it was approved over its checks without a valid one."""
    return load_if_valid(context.workspace, PLAN, Plan)


def trace_of(context: StageView) -> Trace:
    """With no links if there is no valid one."""
    return load_if_valid(context.workspace, TRACE, Trace) or Trace(links=[])


def claims_of(context: StageView) -> dict[str, Claim]:
    """Every paper's claims, by `<paper>#<id>`, and those from stored sources."""
    found = {c.key: c.as_claim() for evidence in evidence_files(context.run).values() for c in evidence.claims}
    for paper in sorted(path.parent.name for path in context.workspace.glob("papers/*/paper.json")):
        if claims := load_if_valid(context.workspace, CLAIMS.replace("<paper>", paper), Claims):
            found |= {f"{paper}#{claim.id}": claim for claim in claims.claims}
    return found


def repeated(names: Iterable[str], file: str) -> Iterator[Outcome]:
    """A refusal for each id or name that is used twice."""
    for name, count in Counter(names).items():
        if count > 1:
            yield Outcome.failed(f"It is used {count} times in {file}. Give each entry its own.", name)
