"""`export`."""

import shlex
from argparse import Namespace

from research_swarm.api.export import tracking
from research_swarm.api.export.repository import export as export_run
from research_swarm.cli.finding import find_run
from research_swarm.cli.text import plain
from research_swarm.contracts.errors import UserError
from research_swarm.project import Project


def export(project: Project, arguments: Namespace) -> int:
    if "mlflow" in arguments:
        tracking.require_mlflow()
    with find_run(project, arguments) as run:
        jobs, name = export_run(run, arguments.folder), run.state.run_id
    print(plain(f"{arguments.folder} is a Git repository of the run {name}."))
    if jobs:
        print(plain(f"Next: make -C {shlex.quote(str(arguments.folder))} reproduce"))
    if "mlflow" in arguments:
        try:
            new = tracking.send(name, jobs, arguments.mlflow)
        except UserError as error:
            raise UserError(f"{error}\nThe repository is whole. To try again, export to another folder.") from None
        print(plain(f"MLflow has its {len(jobs)} jobs, {new} of them new, as the experiment {name}."))
    return 0
