"""A job: one command at one point on one seed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path

from pydantic import JsonValue

from research_swarm.contracts.points import describe
from research_swarm.contracts.results import SuppliedFile
from research_swarm.lab.hardware import Needs
from research_swarm.store.files import digest


@dataclass(frozen=True, eq=False)
class Job:
    experiment: str
    command: str | Sequence[str]
    """A shell command, or an argument list in which `$JOB/work` stands for the job's copy of its files."""
    seed: int
    files: Sequence[str] = ()
    """The only files of the workspace that the job sees."""
    _: KW_ONLY
    params: Mapping[str, JsonValue] = field(default_factory=dict)
    choices: Mapping[str, JsonValue] = field(default_factory=dict)
    exploratory: bool = False
    varied: str = ""
    """For an alternative, the one choice that is not as planned."""
    by: Sequence[str] = ()
    once: bool = False
    needs: Sequence["Job"] = ()
    timeout: float | None = None
    resources: Needs | None = None
    build: str | None = None
    """A shell command that is run in `code/` first."""
    env: Mapping[str, str] = field(default_factory=dict)
    readable: Sequence[Path] = ()

    @property
    def point(self) -> dict[str, JsonValue]:
        """What the job is given in `PARAMS`."""
        return {**self.choices, **self.params}

    @property
    def distinction(self) -> dict[str, JsonValue]:
        """What tells it from its experiment's other jobs on this seed."""
        return {**self.params, **{name: value for name, value in self.choices.items() if name == self.varied}}

    @property
    def label(self) -> str:
        return label_of(self.experiment, self.distinction, self.seed)


def label_of(experiment: str, params: Mapping[str, JsonValue], seed: int) -> str:
    """A job's name for people."""
    return f"{experiment}{f'[{describe(params)}]' * bool(params)} seed {seed}"


@dataclass(frozen=True)
class Provenance:
    """All that a job's result depends on, beside the job itself."""

    snapshot: str = ""
    code_hash: str = ""
    data_hash: str = ""
    packages: Mapping[str, str] = field(default_factory=dict)
    needs: Sequence[str] = ()
    """The receipts of the jobs whose outputs it is given."""
    supplied: Mapping[str, SuppliedFile] = field(default_factory=dict)
    """Once it has ended, its metrics that only restate a file of the user's."""

    def key(self, job: Job) -> str:
        """Equal for two jobs exactly when they run the same command and can see the same things."""
        work = [job.experiment, job.command, job.build, job.seed, job.point, job.by, job.once, job.exploratory]
        return digest([work, self.code_hash, self.data_hash, self.packages, self.needs])


def with_needs(jobs: Iterable[Job]) -> list[Job]:
    """The jobs and all that they need, each after its needs."""
    found: dict[Job, None] = {}

    def add(job: Job) -> None:
        if job not in found:
            for need in job.needs:
                add(need)
            found[job] = None

    for job in jobs:
        add(job)
    return list(found)
