"""The linked tests exist and pass when the engine runs them, on a clean copy."""

from collections.abc import Iterator

from research_swarm.checks.handed_in import earlier, listing
from research_swarm.checks.links import standing
from research_swarm.checks.mutation.suite import Series, Trial, build, pytest_ids, run_series
from research_swarm.checks.symbols import is_python
from research_swarm.contracts.handins import TRACE, Link, Trace
from research_swarm.contracts.outcome import Outcome
from research_swarm.engine.context import Context
from research_swarm.lab.execution import fresh_copy, import_path
from research_swarm.store import files

LIMIT_S = 600
"""For the tests of one link. Anything slower is an experiment."""


def linked_tests(context: Context) -> Iterator[Outcome]:
    if earlier(context, "packages", "failed"):
        yield Outcome.not_checked("The tests cannot run until their packages are installed.")
        return
    command, links = context.load(TRACE, Trace).test_command, [link for link, _ in standing(context, "links")]
    # Python is always tested by pytest, or any `test_command` would spare it the checks that follow.
    if command and (others := [link for link in links if not is_python(link)]):
        yield from _by_command(context, command, others)
    yield from _by_pytest(context, [link for link in links if is_python(link) or not command])


def _by_command(context: Context, command: str, links: list[Link]) -> Iterator[Outcome]:
    with fresh_copy(context.lab, context.workspace, ["code"]) as copy:
        build(context, copy)
        done = context.lab.execute(command, cwd=copy / "code", writable=[copy], env=import_path(copy), timeout=LIMIT_S)
    for link in links:
        if done.ok:
            yield Outcome.passed(f"`{command}` passes.", link.requirement, symbol=link.symbol, seconds=done.seconds)
        else:
            message = f"`{command}` fails in a clean copy of code/" + (
                f": {done.explain()}" if link is links[0] else "."
            )
            yield Outcome.failed(message, link.requirement, symbol=link.symbol)


def _by_pytest(context: Context, links: list[Link]) -> Iterator[Outcome]:
    modules = [name for name in files.walk(context.workspace / "code") if name.endswith(".py")]
    runnable = []
    for link in links:
        paths = [test.partition("::")[0] for test in pytest_ids(link)]
        if absent := [path for path in paths if not any(files.is_under(name, [path]) for name in modules)]:
            fix = "Give pytest ids relative to code/" + ("." if is_python(link) else ", or a `test_command`.")
            message = f"The linked test file {listing(absent)} does not exist or is not Python. {fix}"
            yield Outcome.failed(message, link.requirement, symbol=link.symbol)
        else:
            runnable.append(link)
    if not runnable:
        return
    suites = list(dict.fromkeys(tuple(pytest_ids(link)) for link in runnable))
    limit = min(LIMIT_S, context.settings.execution_timeout_s)
    trials, ending = run_series(context, [Series(tests, limit) for tests in suites], limit * len(suites))
    for link in runnable:
        (trial,) = trials.get(suites.index(tuple(pytest_ids(link))), [None])
        if trial is None or trial.timed_out:
            problem = f"The linked tests did not end: {ending if trial is None else f'stopped after {limit:g} s'}."
            yield Outcome.failed(f"{problem} Make them small.", link.requirement, symbol=link.symbol)
        elif found := _problem(link, trial):
            yield Outcome.failed(found, link.requirement, symbol=link.symbol)
        else:
            message = f"Linked tests passed: {len(trial.tests)}."
            yield Outcome.passed(message, link.requirement, symbol=link.symbol, seconds=round(trial.seconds, 2))


def _problem(link: Link, trial: Trial) -> str | None:
    def ended(*ends: str) -> list[str]:
        return [test for test, end in trial.tests.items() if end in ends]

    detail = trial.detail.strip()[:2500]
    if failing := ended("assertion", "crash"):
        return f"The linked tests fail when the engine runs them: {listing(failing, 5)}.\n{detail}"
    if idle := ended("skipped", "not run"):
        return (
            f"The linked tests are skipped or deselected: {listing(idle, 5)}. Each must run and pass.\n{detail}".strip()
        )
    for name in pytest_ids(link):
        if not any(test == name or test.startswith((f"{name}[", f"{name}::", f"{name}/")) for test in trial.tests):
            if detail:
                return f"The linked test {name} could not be run.\n{detail}"
            return f"The linked test {name} does not exist. In its file pytest finds: {listing(trial.collected, 15)}."
    return None
