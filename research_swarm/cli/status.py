"""`status`: a look at the journal, which changes nothing."""

import json
import time
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from research_swarm.cli.finding import find_run, runs_dir
from research_swarm.cli.text import duration, one_line, plain
from research_swarm.contracts.errors import UserError
from research_swarm.contracts.handins import PLAN, Plan
from research_swarm.project import Project
from research_swarm.store import handins
from research_swarm.store.manifest import manifest
from research_swarm.store.run import Run, list_runs
from research_swarm.workflows import traits

if TYPE_CHECKING:
    from research_swarm.lab.progress import Jobs

_RUNS_LISTED = 10
_JOBS_LISTED = 12


def status(project: Project, arguments: Namespace) -> int:
    listing = arguments.run is None and "json" not in arguments and "wait" not in arguments
    recent = list_runs(runs_dir(project, arguments))[:_RUNS_LISTED] if listing else []
    if listing and not recent:
        print(plain(f"There are no runs in {runs_dir(project, arguments)} yet."))
        return 0
    with find_run(project, arguments) as run:
        deadline = time.monotonic() + getattr(arguments, "wait", 0)
        while time.monotonic() < deadline and run.status == "running" and not run.state.questions:
            time.sleep(0.2)
            run.journal.refresh()
        found, jobs = manifest(run), _jobs(run)
        if "json" in arguments:
            if jobs:
                found |= {"jobs": [job.as_json() for job in jobs.listed(1000)], "seconds_left": jobs.seconds_left}
            print(json.dumps(found, indent=2))
        else:
            _show(run, found, recent, jobs)
            if traits(run.state.settings).trials:
                from research_swarm.cli.search_status import show

                show(run)
    return 0


def _jobs(run: Run) -> "Jobs | None":
    """The run's jobs, unless it has none that is unfinished."""
    if not any(run.private.glob("jobs/[!.]*/*")):
        return None
    from research_swarm.lab.progress import Jobs

    return Jobs(run)


def _show(run: Run, found: dict[str, Any], recent: list[Path], jobs: "Jobs | None") -> None:
    from research_swarm.cli.closing import next_steps
    from research_swarm.cli.sections import question_panel, table
    from research_swarm.cli.view import make_console

    console = make_console()
    if recent:
        console.print(table(["Run", "Status", "Cost", "Objective"], list(map(_summary, recent))), "")
    cost = f"${found['cost_usd']:.2f} of ${found['budget_usd']:.2f}"
    console.print(plain(f"{found['run_id']}: {found['run_status']}, {cost}"), style="bold")
    console.print(one_line(run.state.objective), style="dim")
    rows = []
    for stage in found["stages"]:
        head = [stage["slug"], stage["status"], str(stage["attempt_count"])]
        for role, usage in stage["usage"].items():
            rows.append(
                [*head, role, f"${usage['usd']:.2f}", f"{usage['input_tokens']:,}", f"{usage['output_tokens']:,}"]
            )
            head = ["", "", ""]
        rows += [head] if head[0] else []
    console.print(table(["Stage", "Status", "Attempts", "Role", "Cost", "Tokens in", "Tokens out"], rows))
    if found["verdicts"]:
        plan = handins.load_if_valid(run.workspace, PLAN, Plan)
        texts = {hypothesis.id: one_line(hypothesis.text, 100) for hypothesis in plan.hypotheses} if plan else {}
        rows = [[name, verdict, texts.get(name, "")] for name, verdict in found["verdicts"].items()]
        console.print("", table(["Hypothesis", "Verdict", "Text"], rows))
    if jobs and jobs.counts:
        from research_swarm.cli.logs import row_of, state_of, summary_of

        listed = jobs.listed(_JOBS_LISTED)[: 2 * _JOBS_LISTED]
        rows = [[j.label, state_of(j), "" if j.seconds is None else duration(j.seconds), row_of(j)] for j in listed]
        console.print("", table(["Job", "State", "Time", "Latest row"], rows), summary_of(jobs))
    for line in filter(None, [found["last_error"], *(f"Open finding: {text}" for text in found["open_findings"])]):
        console.print(plain(line))
    for question in found["questions"]:
        console.print(question_panel(run.state.questions[question["id"]], console))
        if question["kind"] != "gate":
            how = '--text "..."' if question["kind"] == "question" else "--allow yes|no"
            console.print(f"Answer with: answer {found['run_id']} --question {question['id']} {how}")
    for step in next_steps(run, found["run_status"]):
        console.print(plain(f"Next: {step}"), soft_wrap=True)


def _summary(folder: Path) -> list[str]:
    try:
        with Run(folder) as run:
            return [folder.name, run.status, f"${run.state.cost_usd:.2f}", one_line(run.state.objective, 60)]
    except UserError as error:
        return [folder.name, "unreadable", "", one_line(str(error), 60)]
