"""The actions of the code stage: install the packages, run the linked tests, and run them again on mutants."""

import shlex
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest

from research_swarm.checks.altered_results import AlteredLink, AlteredResults, altered_results, is_about_shape
from research_swarm.checks.emptied_files import EmptiedFiles, emptied_files
from research_swarm.checks.handed_in import plan_of, trace_of
from research_swarm.checks.linked_tests import LinkedTests, LinkRun
from research_swarm.checks.links import sound_links
from research_swarm.checks.mutation_share import SmallMutations
from research_swarm.checks.packages import Packages
from research_swarm.contracts.errors import NotChecked
from research_swarm.contracts.handins import Link
from research_swarm.engine.context import Context
from research_swarm.lab.copies import compiled_files, fresh_copy, import_path
from research_swarm.lab.mutation import symbols
from research_swarm.lab.mutation.mutants import FOR_TESTS, OF_SIZE, Mutant, alterations, watched
from research_swarm.lab.mutation.operators import operator_mutants
from research_swarm.lab.mutation.suite import PytestRun, PytestSeries, build, pytest_ids, run_series
from research_swarm.lab.mutation.targets import Code, targets_of
from research_swarm.lab.process import Finished
from research_swarm.lab.requirements import requirements_of
from research_swarm.store import files

TESTS_LIMIT_S = 600
"""For the tests of one link. Anything slower is an experiment."""
MUTANTS_A_LINK = 8
SHARE_OF_BUDGET = 1 / 6
"""What the small mutations, which refuse nothing, may take of the time budget for mutation."""


def install_packages(context: Context) -> Packages:
    text = requirements_of(context.run)
    if context.quick:
        return Packages(missing=context.lab.environment.missing(text))
    return Packages(installed=context.lab.install(text))


def run_linked_tests(context: Context) -> LinkedTests:
    if context.record(Packages).missing:
        raise NotChecked("The tests cannot run until their packages are installed.")
    command, links = trace_of(context).test_command, sound_links(context)
    # Python is always tested by pytest, or any `test_command` would spare it the checks that follow.
    others = [link for link in links if command and not symbols.is_python(link)]
    runs = []
    if command and others:
        done = _in_clean_copy(context, command)
        runs += [LinkRun(link, done, command) for link in others]
    return LinkedTests([*runs, *_by_pytest(context, [link for link in links if link not in others])])


def alter_results(context: Context) -> AlteredResults:
    """What the papers define comes first, in case the time runs out."""
    plan, unalterable, series = plan_of(context), [], []
    required = {requirement.id: requirement for requirement in plan.requirements} if plan else {}
    asked = {name for name, requirement in required.items() if requirement.source == "objective"}
    passing = [(link, seconds) for link, seconds in context.record(LinkedTests).passing if symbols.is_python(link)]
    for link, seconds in sorted(passing, key=lambda pair: pair[0].requirement in asked):
        if targets := list(targets_of(symbols.find(context.workspace, link))):
            of_shape = link.requirement in required and is_about_shape(required[link.requirement].text)
            series.append((link, _altering(link, targets, seconds, (*FOR_TESTS, *OF_SIZE * of_shape))))
        else:
            unalterable.append(link)
    runs, ending = _run(context, [one for _, one in series])
    found = [AlteredLink(link, runs.get(place, [])) for place, (link, _) in enumerate(series)]
    # Where a decoder rejects what the altered encoder gives, the test must assert the decoded value.
    code, seconds_of = Code(context.workspace), {id(link): seconds for link, seconds in passing}
    readers = {place: code.named(*one.rejected_by) for place, one in enumerate(found) if one.rejected_by}
    again = {
        place: _altering(found[place].link, targets, seconds_of[id(found[place].link)], FOR_TESTS)
        for place, targets in readers.items()
        if targets
    }
    runs, _ = _run(context, list(again.values()))
    for index, place in enumerate(again):
        found[place] = replace(found[place], reader_runs=runs.get(index, []))
    return AlteredResults(found, unalterable, ending)


def _altering(link: Link, targets: Sequence[symbols.Symbol], seconds: float, kinds: Sequence[str]) -> PytestSeries:
    return PytestSeries(
        pytest_ids(link), 3 + 6 * seconds, "assertion", [watched(targets), *alterations(targets, kinds)]
    )


def _run(context: Context, series: Sequence[PytestSeries]) -> tuple[dict[int, list[PytestRun]], str]:
    return run_series(context.lab, trace_of(context).build_command, series, context.settings.mutation_budget_s)


def empty_files(context: Context) -> EmptiedFiles:
    trace, deadline = trace_of(context), time.monotonic() + context.settings.mutation_budget_s
    tried: dict[tuple[str, str], Finished] = {}
    runs = []
    for link in (link for link, _ in context.record(LinkedTests).passing if not symbols.is_python(link)):
        file, command = symbols.file_of(link), trace.test_command or shlex.join(["pytest", "--", *pytest_ids(link)])
        if (file, command) not in tried and (left := deadline - time.monotonic()) > 0:
            # The tests run even if the build fails, since tests that need no build pass either way.
            script = f"(\n{trace.build_command}\n)\n{command}" if trace.build_command else command
            tried[file, command] = _without(context, file, script, left)
        runs.append((link, command, tried.get((file, command))))
    return EmptiedFiles(runs)


def mutate_operators(context: Context) -> SmallMutations:
    """Only for a hand-in that will reach the reviewer."""
    tests, outcomes = context.record(LinkedTests), (*altered_results(context), *emptied_files(context))
    if context.quick or len(tests.passing) < len(tests.runs) or any(o.status == "failed" for o in outcomes):
        return SmallMutations({})
    # A mutant that runs five times as long is taken to loop for ever, which counts as noticed.
    by_link = [
        [
            (link.requirement, mutant, PytestSeries(pytest_ids(link), 1 + 5 * seconds, "failure", [mutant]))
            for mutant in operator_mutants(symbols.find(context.workspace, link), MUTANTS_A_LINK)
        ]
        for link, seconds in tests.passing
        if symbols.is_python(link)
    ]
    # In turn, so that every requirement gets its part of the time.
    work = [entry for row in zip_longest(*by_link) for entry in row if entry]
    budget = context.settings.mutation_budget_s * SHARE_OF_BUDGET
    runs, ending = run_series(context.lab, trace_of(context).build_command, [series for *_, series in work], budget)
    noticed: dict[str, list[tuple[Mutant, bool | None]]] = {link.requirement: [] for link, _ in tests.passing}
    for place, (requirement, mutant, _) in enumerate(work):
        noticed[requirement].append((mutant, not runs[place][0].passed if place in runs else None))
    return SmallMutations(noticed, ending)


def _by_pytest(context: Context, links: list[Link]) -> Iterator[LinkRun]:
    modules = [name for name in files.walk(context.workspace / "code") if name.endswith(".py")]
    runnable = []
    for link in links:
        paths = [test.partition("::")[0] for test in pytest_ids(link)]
        if absent := [path for path in paths if not any(files.is_under(name, [path]) for name in modules)]:
            yield LinkRun(link, absent=absent)
        else:
            runnable.append(link)
    suites = list(dict.fromkeys(tuple(pytest_ids(link)) for link in runnable))
    limit = min(TESTS_LIMIT_S, context.settings.execution_timeout_s)
    series = [PytestSeries(tests, limit) for tests in suites]
    runs, ending = run_series(context.lab, trace_of(context).build_command, series, limit * len(suites))
    for link in runnable:
        (run,) = runs.get(suites.index(tuple(pytest_ids(link))), [None])
        if run is None or run.timed_out:
            yield LinkRun(link, ending=ending if run is None else f"stopped after {limit:g} s")
        else:
            yield LinkRun(link, run)


def _in_clean_copy(context: Context, command: str) -> Finished:
    with fresh_copy(context.workspace, ["code"]) as copy:
        build(context.lab, trace_of(context).build_command, copy)
        env = import_path(copy)
        return context.lab.execute(command, cwd=copy / "code", writable=[copy], env=env, timeout=TESTS_LIMIT_S)


def _without(context: Context, file: str, script: str, seconds: float) -> Finished:
    with fresh_copy(context.workspace, ["code"]) as copy:
        for path in compiled_files(copy):
            path.unlink()
        files.write(copy / "code" / file, "")
        return context.lab.execute(script, cwd=copy / "code", writable=[copy], env=import_path(copy), timeout=seconds)
