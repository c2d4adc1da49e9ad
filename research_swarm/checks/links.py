"""Every requirement is linked to a symbol that exists and is no stub."""

import re
from collections.abc import Iterator
from contextlib import suppress

from research_swarm.checks.handed_in import plan_of
from research_swarm.checks.view import StageView
from research_swarm.contracts.errors import Refusal, listing
from research_swarm.contracts.handins import PLAN, TRACE, Link, Trace
from research_swarm.contracts.outcome import Outcome
from research_swarm.lab.mutation import symbols
from research_swarm.lab.mutation.stubs import why_stub


def links(context: StageView) -> Iterator[Outcome]:
    trace, plan = context.load(TRACE, Trace), plan_of(context)
    required = [requirement.id for requirement in plan.requirements] if plan else []
    if plan is None:
        yield Outcome.not_checked(f"{PLAN} is missing or invalid, so the requirements are unknown.")
    for name in required:
        if all(link.requirement != name for link in trace.links):
            yield Outcome.failed(f"The requirement has no link in {TRACE}. Add its symbol and its tests.", name)
    for link in trace.links:
        try:
            if plan and link.requirement not in required:
                raise Refusal(f"The plan has no such requirement; it has {listing(required)}.")
            _check(context, link)
            yield Outcome.passed(f"{link.symbol} exists.", link.requirement, symbol=link.symbol)
        except Refusal as refusal:
            yield Outcome.failed(str(refusal), link.requirement, symbol=link.symbol)


def _check(context: StageView, link: Link) -> None:
    file = symbols.file_of(link)
    if file.startswith(("/", "../")) or symbols.is_test_file(context.workspace, file):
        raise Refusal(f"{link.symbol} is not in the source. Link the code that does the work, relative to code/.")
    if not symbols.is_python(link):
        text, name = context.read(f"code/{file}"), re.findall(r"\w+", link.symbol.partition("::")[2].partition("(")[0])
        if not text.strip() or (name and not re.search(rf"\b{name[-1]}\b", text)):
            raise Refusal(f"{link.symbol} is missing from code/{file}.")
    elif why := why_stub(symbols.find(context.workspace, link)):
        raise Refusal(
            f"{link.symbol} is a stub: it {why}. Implement it. "
            "If the requirement is one fixed value, link a constant of the module."
        )


def sound_links(context: StageView) -> list[Link]:
    """The links whose symbols exist and are no stubs, and whose tests are therefore worth running."""
    found = []
    for link in context.load(TRACE, Trace).links:
        with suppress(Refusal):
            _check(context, link)
            found.append(link)
    context.last_read = TRACE
    return found
