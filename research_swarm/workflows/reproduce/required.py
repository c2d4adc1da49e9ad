"""`--require`: each further file is demanded of the stage that can make it, so that a miss is refused in time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from research_swarm.checks.defect import DefectRun
from research_swarm.contracts.errors import UserError
from research_swarm.contracts.outcome import Outcome
from research_swarm.contracts.workflow import Check, Stage
from research_swarm.engine.context import Context
from research_swarm.lab.results import RESULTS, VALUES_CSV
from research_swarm.report import VALUES
from research_swarm.store import files
from research_swarm.store.release import ARCHIVE


def with_required(stages: Sequence[Stage], required: Sequence[str], *, gathers: bool = False) -> list[Stage]:
    """`gathers`: whether the workflow copies what experiments save to `results/` and `figures/`."""
    found = list(stages)
    for given in required:
        path = PurePosixPath(given)
        name = path.as_posix().removeprefix("workspace/")
        owner = next((stage for stage in found if files.is_under(name, stage.paths)), None)
        # The engine takes a new path without a suffix for a folder.
        if path.is_absolute() or ".." in path.parts or not (path.suffix or (owner and name not in owner.paths)):
            raise UserError(f"--require {given} must name a file under the workspace, such as results/table.csv.")
        if name in (RESULTS, VALUES_CSV, VALUES, ARCHIVE.removeprefix("workspace/")):
            continue
        if name.startswith(("papers/", "sources/") if gathers else ("papers/", "sources/", "results/", "figures/")):
            raise UserError(f"--require {given} lies in a folder that no agent of this workflow can fill.")
        if name.startswith(("results/", "figures/")) and not any(name in stage.paths for stage in found):
            owner = next(stage for stage in found if "experimenter" in stage.roles)
            changed = replace(owner, checks=[*owner.checks, _saved(name)])
        elif owner and files.is_under(name, owner.writes):
            continue  # the engine writes it anyway
        elif owner:
            changed = replace(owner, requires=[*owner.requires, name])
        else:
            owner = found[-1]
            roles = {role: [*owner.paths_of(role), name] for role in owner.roles}
            changed = replace(owner, roles=roles, requires=[*owner.requires, name])
        found[found.index(owner)] = changed
    return found


def _saved(name: str) -> Check:
    def required_output(context: Context) -> Iterator[Outcome]:
        if context.quick or context.record(DefectRun).returns_to_code:
            return
        if files.walk(context.workspace, [name]):
            yield Outcome.passed(subject=name)
        else:
            yield Outcome.failed(f"The user requires it. Save it as $OUT_DIR/{name.partition('/')[2]}.", name)

    return required_output
