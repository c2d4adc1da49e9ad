"""Makes a run, and drives one."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from research_swarm.api.earlier_run import take_over, take_packages
from research_swarm.api.preflight import preflight
from research_swarm.api.result import Result, result_of
from research_swarm.contracts import events as ev
from research_swarm.contracts.errors import UserError, listing
from research_swarm.contracts.settings import Settings
from research_swarm.contracts.team import Team
from research_swarm.contracts.workflow import Stage, Workflow
from research_swarm.engine import graph
from research_swarm.engine.engine import Engine
from research_swarm.engine.questions import Person, nobody
from research_swarm.lab import large_data
from research_swarm.papers import Source, find_papers, ingest, load_papers
from research_swarm.project import Project
from research_swarm.project.skills import holders
from research_swarm.project.team import load_team, save_team, saved_team
from research_swarm.recall.index import read_before, told
from research_swarm.report import PAGES
from research_swarm.store import run as runs
from research_swarm.store.changes import changed_stages
from research_swarm.store.files import as_text
from research_swarm.store.run import Run
from research_swarm.store.views import owning
from research_swarm.workflows import built_in, traits

MAX_OBJECTIVE_BYTES = 1_000_000
Notify = Callable[[str], None]


@dataclass(frozen=True, kw_only=True)
class Inputs:
    """What a new run is given."""

    papers: Sequence[str] = ()
    week: int | None = None
    input_dir: Path | None = None
    data: Path | None = None
    sources: Sequence[str | Path] = ()
    """The user's files and folders, to be stored as evidence."""
    code: str | None = None
    """The folder or Git URL of a repository with which `code/` starts."""
    earlier: Path | None = None
    """The folder of a run to start from."""
    populate: Callable[[Path], None] | None = None
    """Adds what a workflow needs to the new workspace."""


def create(
    project: Project,
    objective: str,
    settings: Settings,
    inputs: Inputs,
    *,
    workflow: Workflow | None = None,
    team: Team | None = None,
    runs_dir: Path | None = None,
    run_id: str | None = None,
    until: str | None = None,
    env: Mapping[str, str] | None = None,
    notify: Notify = lambda text: None,
) -> Run:
    """Checks all that can be known beforehand, then makes the run. Bad input leaves no folder behind."""
    if not objective.strip():
        raise UserError("The objective is empty. Say what you want, with --objective or --objective-file.")
    if len(objective.encode(errors="replace")) > MAX_OBJECTIVE_BYTES:
        raise UserError("The objective is over 1 MB. Give long material as a paper, or with --data.")
    if inputs.sources and traits(settings).needs_papers:
        raise UserError(
            f"--source is for other workflows, such as research. Give {settings.workflow} its papers with --papers."
        )
    if inputs.code is not None and inputs.earlier:
        raise UserError("--from brings its own code. Give either that or --code.")
    project.load_env()
    passed_over: list[str] = []

    def pass_over(text: str) -> None:
        passed_over.append(as_text(text))
        notify(text)

    papers = _find_papers(project, settings, inputs, pass_over)
    workflow, team = workflow or built_in(settings), team or load_team(project)
    stages = _resolve(workflow, team, settings, until)
    preflight(settings, stages.values(), env)
    used = {skill for stage in stages.values() for skill in stage.skills}
    if idle := [skill for skill, roles in holders(team).items() if not roles and skill not in used]:
        notify(f"No role holds these skills: {', '.join(idle)}.")
    if idle := [stage for stage in team.extra_roles if stage not in stages]:
        notify(f"EXTRA_ROLES names stages that this workflow does not have: {', '.join(idle)}.")
    runs_dir = runs_dir or project.folder("output")
    if as_text(place := str(runs_dir.resolve())) != place and any(stage.roles for stage in stages.values()):
        raise UserError(f"The path {place} is not UTF-8, so agents cannot work there. Choose another --runs-dir.")
    with runs.staging(runs_dir) as staged:
        carried = _carry_over(staged, inputs, notify)
        carried += _take_data(staged, inputs.data, notify) if inputs.data else []
        _populate(staged, papers, inputs, team, notify, pass_over)
        known = read_before(runs_dir, load_papers(staged / "workspace/papers").values())
        folder = staged.replace(runs.new_folder(runs_dir, objective, run_id))
    run = runs.start(folder, objective.strip(), settings)
    run.journal.append(ev.StagesDeclared(after={name: list(stage.after or ()) for name, stage in stages.items()}))
    for event in carried:
        run.journal.append(event)
    run.record([large_data.LISTING])
    if inputs.earlier:
        with Run(inputs.earlier) as earlier_run:
            take_packages(earlier_run, run)
    for text in passed_over:
        run.journal.append(ev.PassedOver(text=text))
    for paper, earlier in known.items():
        run.journal.append(ev.ReadBefore(paper=paper, runs=earlier[:20]))
        notify(told(paper, earlier))
    runs.point_latest(folder)
    return run


def _find_papers(project: Project, settings: Settings, inputs: Inputs, notify: Notify) -> list[Source]:
    has_papers = inputs.earlier and load_papers(inputs.earlier / "workspace/papers")
    if not (
        (traits(settings).needs_papers and not has_papers)
        or inputs.papers
        or inputs.input_dir
        or inputs.week is not None
    ):
        return []
    return find_papers(inputs.papers, inputs.input_dir or project.folder("input"), inputs.week, notify)


def _resolve(workflow: Workflow, team: Team, settings: Settings, until: str | None) -> dict[str, Stage]:
    stages = graph.resolve(workflow.stages, team, settings)
    if not workflow.expand:
        for name in (*settings.controllers, *([] if until is None else [until])):
            graph.require_known("stage", name, stages)
    return stages


def _carry_over(folder: Path, inputs: Inputs, notify: Notify) -> list[ev.Event]:
    """Copies in what exists already. Returns the events that tell of it."""
    if inputs.earlier:
        with Run(inputs.earlier) as earlier:
            return take_over(earlier, folder)
    if inputs.code is not None:
        from research_swarm.api.given_code import bring_in

        return [bring_in(inputs.code, folder, notify)]
    return []


def _take_data(folder: Path, data: Path, notify: Notify) -> list[ev.Event]:
    """Copies the data into the new run, unless it is large. Returns the events that tell of data left in place."""
    if not data.exists():
        raise UserError(f"The data {data} does not exist. Check the path after --data.")
    if folder.resolve().is_relative_to(data.resolve()):
        raise UserError(f"The data folder {data} holds the runs. Put the data in a folder of its own.")
    if (found := large_data.Survey(data)).size > large_data.COPIED_BYTES:
        notify(large_data.told(linked := found.event()))
        if found.unreadable:
            notify(f"These are no files, or links that lead nowhere: {listing(found.unreadable, 5)}.")
        large_data.write_listing(folder, found.hashes(notify))
        return [linked]
    try:
        (folder / "data").mkdir(exist_ok=True)
        if data.is_dir():
            shutil.copytree(
                data, folder / "data", dirs_exist_ok=True, ignore=shutil.ignore_patterns(*large_data.NOT_DATA)
            )
        else:
            shutil.copy(data, folder / "data")
    except OSError as error:
        raise UserError(f"The data {data} cannot be copied into the run: {error}") from error
    return []


def _populate(
    folder: Path, papers: list[Source], inputs: Inputs, team: Team, notify: Notify, pass_over: Notify
) -> None:
    (folder / "workspace").mkdir(exist_ok=True)
    if papers:
        ingest(papers, folder / "workspace/papers", notify)
    if inputs.sources:
        from research_swarm.evidence import SourceStore

        SourceStore(folder / "workspace/sources").add(inputs.sources, pass_over)
    if inputs.populate:
        inputs.populate(folder / "workspace")
    save_team(team, folder / "team")


@dataclass(frozen=True, kw_only=True)
class Session:
    """How one process drives a run. None of it is stored."""

    workflow: Workflow | None = None
    changes: Mapping[str, Any] = field(default_factory=dict)
    """To the run's settings. These are stored."""
    until: str | None = None
    person: Person = nobody
    env: Mapping[str, str] = field(default_factory=dict)


async def drive(project: Project, run: Run, session: Session) -> Result:
    """Takes the run as far as it can go."""
    project.load_env()
    with owning(run):
        settings = project.settings(session.changes, of=run.state.settings)
        workflow, team = session.workflow or built_in(settings), saved_team(project, run.team)
        if workflow.name != settings.workflow:
            raise UserError(f"This run is of the workflow {settings.workflow!r}, not {workflow.name!r}.")
        unfinished = run.state.status != "completed" or run.state.rolling_back or changed_stages(run)
        if unfinished or any(name in run.state.files and not (run.root / name).exists() for name in PAGES):
            stages = _resolve(workflow, team, settings, session.until).values()
            if unfinished and run.state.data_linked:
                large_data.survey(run.state.data_linked)
            sandbox = preflight(settings, stages if unfinished else (), session.env)  # a report needs no model
            run.choose_journal_mode(settings)
            run.journal.append(ev.RunResumed(settings=settings, sandboxed=sandbox.kind != "none"))
            if sandbox.kind == "none":
                asked = "" if settings.no_sandbox else " Every command and execution is put to you first."
                run.notice(f"There is no sandbox: {sandbox.problem}{asked}")
            secrets = [project.base / ".env", project.home / ".claude"]
            engine = Engine(run, workflow, team, sandbox, person=session.person, env=session.env, secrets=secrets)
            await engine.drive(session.until)
        return result_of(run, graph.shared_state(workflow, run.state))
