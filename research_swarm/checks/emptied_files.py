"""In other languages than Python, the tests fail when the linked file is emptied."""

import shlex
import time
from collections.abc import Iterator

from research_swarm.checks.links import standing
from research_swarm.checks.mutation.suite import pytest_ids
from research_swarm.checks.symbols import file_of, is_python
from research_swarm.contracts.handins import TRACE, Trace
from research_swarm.contracts.outcome import Outcome
from research_swarm.engine.context import Context
from research_swarm.lab.execution import compiled_files, fresh_copy, import_path
from research_swarm.lab.process import Finished
from research_swarm.store import files


def emptied_files(context: Context) -> Iterator[Outcome]:
    trace, deadline = context.load(TRACE, Trace), time.monotonic() + context.settings.mutation_budget_s
    tried: dict[tuple[str, str], Finished] = {}
    for link, _ in standing(context, "linked_tests"):
        if is_python(link):
            continue
        file, command = file_of(link), trace.test_command or shlex.join(["pytest", "--", *pytest_ids(link)])
        if (file, command) not in tried and (left := deadline - time.monotonic()) > 0:
            # The tests run even if the build fails, since tests that need no build pass either way.
            script = f"(\n{trace.build_command}\n)\n{command}" if trace.build_command else command
            tried[file, command] = _without(context, file, script, left)
        if (done := tried.get((file, command))) is None or done.limit:
            yield Outcome.not_checked("The time budget for mutation ran out.", link.requirement, symbol=link.symbol)
        elif done.ok:
            message = f"`{command}` passes with {file} emptied. The tests must build that file, call it and check it."
            yield Outcome.failed(message, link.requirement, symbol=link.symbol)
        else:
            yield Outcome.passed(f"The tests fail with {file} emptied.", link.requirement, symbol=link.symbol)


def _without(context: Context, file: str, script: str, seconds: float) -> Finished:
    with fresh_copy(context.lab, context.workspace, ["code"]) as copy:
        for path in compiled_files(copy):
            path.unlink()
        files.write(copy / "code" / file, "")
        return context.lab.execute(script, cwd=copy / "code", writable=[copy], env=import_path(copy), timeout=seconds)
