"""The linked tests exist and pass when the engine runs them, on a clean copy."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from research_swarm.checks.view import StageView
from research_swarm.contracts.errors import listing
from research_swarm.contracts.handins import Link
from research_swarm.contracts.outcome import Outcome
from research_swarm.lab.mutation.suite import PytestRun, pytest_ids
from research_swarm.lab.mutation.symbols import is_python
from research_swarm.lab.process import Finished

LINKED_TESTS = "linked_tests"
"""The name under which a gate finds these outcomes."""


@dataclass(frozen=True)
class LinkRun:
    """How the tests of one link went."""

    link: Link
    run: PytestRun | Finished | None = None
    """By pytest or by the trace's `test_command`. None if they could not start, or did not end."""
    command: str = ""
    absent: Sequence[str] = ()
    """The linked test files that do not exist."""
    ending: str = ""
    """Why they did not end."""


@dataclass(frozen=True)
class LinkedTests:
    runs: Sequence[LinkRun]

    @property
    def passing(self) -> list[tuple[Link, float]]:
        """The links whose tests pass, each with the seconds that they take."""
        return [(one.link, one.run.seconds) for one in self.runs if one.run and not _problem(one)]


def linked_tests(context: StageView) -> Iterator[Outcome]:
    told: set[str] = set()
    for one in context.record(LinkedTests).runs:
        if problem := _problem(one):
            # One command tests all links in other languages, so its output is given once.
            problem = f"`{one.command}` fails in a clean copy of code/." if one.command in told else problem
            told.update(filter(None, [one.command]))
            outcome = Outcome.failed(problem)
        elif isinstance(one.run, PytestRun):
            outcome = Outcome.passed(f"Linked tests passed: {len(one.run.tests)}.")
        else:
            outcome = Outcome.passed(f"`{one.command}` passes.")
        yield about(one.link, outcome, LINKED_TESTS)


def about(link: Link, outcome: Outcome, check: str) -> Outcome:
    """The outcome, marked so that a gate finds it by its link and its check."""
    return outcome.model_copy(update={"subject": link.requirement, "data": {"symbol": link.symbol}, "check": check})


def _problem(one: LinkRun) -> str | None:
    if one.absent:
        fix = "Give pytest ids relative to code/" + ("." if is_python(one.link) else ", or a `test_command`.")
        return f"The linked test file {listing(one.absent)} does not exist or is not Python. {fix}"
    if one.run is None:
        return f"The linked tests did not end: {one.ending}. Make them small."
    if isinstance(one.run, Finished):
        return None if one.run.ok else f"`{one.command}` fails in a clean copy of code/: {one.run.explain()}"
    return _pytest_problem(one.link, one.run)


def _pytest_problem(link: Link, run: PytestRun) -> str | None:
    def ended(*ends: str) -> list[str]:
        return [test for test, end in run.tests.items() if end in ends]

    detail = run.detail.strip()[:2500]
    if failing := ended("assertion", "crash"):
        return f"The linked tests fail when the engine runs them: {listing(failing, 5)}.\n{detail}"
    if idle := ended("skipped", "not run"):
        return (
            f"The linked tests are skipped or deselected: {listing(idle, 5)}. Each must run and pass.\n{detail}".strip()
        )
    for name in pytest_ids(link):
        if not any(test == name or test.startswith((f"{name}[", f"{name}::", f"{name}/")) for test in run.tests):
            if detail:
                return f"The linked test {name} could not be run.\n{detail}"
            return f"The linked test {name} does not exist. In its file pytest finds: {listing(run.collected, 15)}."
    return None
