"""The stored sources of a run, and what its agents took from them."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from research_swarm.contracts.evidence import EVIDENCE, Evidence
from research_swarm.contracts.outcome import Outcome
from research_swarm.store import handins
from research_swarm.store.run import Run

if TYPE_CHECKING:
    from research_swarm.evidence import ReferenceCheck, SourceStore, StoredSource


def store_of(run: Run) -> "SourceStore":
    from research_swarm.evidence import SourceStore

    return SourceStore(run.workspace / "sources", run.state.settings.allow_hosts)


def stored_sources(run: Run) -> dict[str, "StoredSource"]:
    return store_of(run).all() if (run.workspace / "sources").is_dir() else {}


def evidence_files(run: Run) -> dict[str, Evidence]:
    """The valid ones of the stages that stand or are under way, by path."""
    with run.journal.reading() as state:
        paths = [path for stage in state.stages.values() if stage.status != "stale" for path in stage.writes]
    names = dict.fromkeys(path for path in paths if path.endswith(f"/{EVIDENCE}"))
    return {name: found for name in names if (found := handins.load_if_valid(run.workspace, name, Evidence))}


def reference_checks(outcomes: Iterable[Outcome]) -> dict[str, "ReferenceCheck"]:
    """The last word on each reference, by key."""
    if not (found := [outcome.data["reference"] for outcome in outcomes if "reference" in outcome.data]):
        return {}
    from research_swarm.evidence import ReferenceCheck

    return {check.key: check for check in map(ReferenceCheck.model_validate, found)}
