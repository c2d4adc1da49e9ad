"""`verify`."""

import sys
from argparse import Namespace

from research_swarm.cli.finding import find_run
from research_swarm.cli.text import plain
from research_swarm.contracts.errors import UserError
from research_swarm.engine.rerun import EVERY_JOB, RerunScope
from research_swarm.engine.verify import verify as verify_run
from research_swarm.lab import large_data
from research_swarm.lab.sandbox import Sandbox, find_sandbox
from research_swarm.project import Project
from research_swarm.store.files import user_path
from research_swarm.store.release import unpacked
from research_swarm.workflows import find_built_in


def verify(project: Project, arguments: Namespace) -> int:
    rerun, sandbox = "rerun" in arguments, None
    scope = RerunScope(tuple(getattr(arguments, "experiment", ())), getattr(arguments, "sample", None))
    if scope != EVERY_JOB and not rerun:
        raise UserError("--experiment and --sample choose what --rerun executes. Give that too.")
    if scope.sample is not None and scope.sample < 1:
        raise UserError("--sample takes a number of jobs, 1 or more.")
    if rerun:
        sandbox = Sandbox("none") if "no_sandbox" in arguments else find_sandbox()
        if sandbox.problem:
            raise UserError(f"There is no sandbox: {sandbox.problem} To run this code unconfined, give --no-sandbox.")
    archive = user_path(arguments.run or "")
    with unpacked(archive) if archive.is_file() else find_run(project, arguments) as run:
        if "data" in arguments:  # for this look only
            run.state.data_linked = large_data.relocate(run, arguments.data).event()
        workflow = find_built_in(run.state.settings)
        check = workflow.verify if workflow and workflow.verify else verify_run
        if rerun and scope == EVERY_JOB and (results := run.state.results):
            print(f"If the files are as recorded, {len(results.receipts)} jobs run again.", file=sys.stderr)
        outcomes = check(run, rerun=rerun, sandbox=sandbox, scope=scope)
    for outcome in outcomes:
        print(plain(f"{outcome.status:<12} {outcome}"))
    failed = sum(outcome.status == "failed" for outcome in outcomes)
    so_far = "" if run.state.status == "completed" else " so far, but is not delivered"
    print(plain(f"{run.root.name} " + (f"does not verify: {failed} failed." if failed else f"verifies{so_far}.")))
    return 1 if failed else 0
