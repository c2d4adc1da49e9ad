"""`doctor`: the checks that a run makes before it spends anything, all at once."""

from argparse import Namespace
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from research_swarm.api.preflight import require_git
from research_swarm.cli import flags
from research_swarm.cli.text import plain
from research_swarm.contracts.controllers import CONTROLLERS, DEFAULT_CONTROLLER, ControllerName
from research_swarm.contracts.errors import UserError
from research_swarm.controllers import controller_package
from research_swarm.lab.sandbox import find_sandbox
from research_swarm.papers import find_papers
from research_swarm.project import Project
from research_swarm.project.team import load_team


def doctor(project: Project, arguments: Namespace) -> int:
    found, unused = find_sandbox(), set(CONTROLLERS[1:])
    with suppress(UserError):  # the line for the skills reports a faulty config.py
        unused -= set(project.settings(flags.changes(arguments)).controllers.values())

    def controller(name: ControllerName) -> str:
        project.load_env()
        return controller_package(name).check({}, unconfined=found.kind == "none")

    def sandbox() -> str:
        if found.problem:
            raise UserError(f"{found.problem} Until then each command is put to you, unless you give --no-sandbox.")
        return f"{found.kind} runs Python, and stops a forbidden write, read and connection"

    def papers() -> str:
        given = vars(arguments)
        papers = find_papers([], given.get("input_dir") or project.folder("input"), given.get("week"))
        return ", ".join(paper.id for paper in papers)

    def skills() -> str:
        project.settings({})
        team = load_team(project)
        return f"{len(team.skills)} skills, {len(team.roles)} roles"

    checks: dict[str, Callable[[], str]] = {
        "credentials": partial(controller, DEFAULT_CONTROLLER),
        "sandbox": sandbox,
        "git": require_git,
        "input": papers,
        "skills": skills,
        **{name: partial(controller, name) for name in CONTROLLERS[1:]},
    }
    failed = False
    for name, check in checks.items():
        try:
            print(plain(f"ok      {name:<12} {check()}"))
        except UserError as error:
            print(plain(f"{'unused' if name in unused else 'failed':<7} {name:<12} {error}"))
            failed |= name not in unused
    return 2 if failed else 0
