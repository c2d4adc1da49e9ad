"""What mutation shows of the values of one job: whether they move with the code, are typed, or ignore the seed."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from research_swarm.checks.executions import Measurement
from research_swarm.checks.metrics_move import Movement
from research_swarm.lab.jobs import Job
from research_swarm.lab.mutation.literals import NUDGE, fixed_seeds, named_seeds, typed_table, typed_values
from research_swarm.lab.mutation.mutants import Mutant
from research_swarm.lab.mutation.prober import Control, Prober, QuickCommandFails, Untestable
from research_swarm.lab.mutation.runs import Key, MutantRun, MutantRunner, values_by_key
from research_swarm.lab.seeds import TRIAL_SEED

FAST_S = 2.0
"""A job this fast, once started, is mutated in full, which leaves its quick_command no room to differ from it."""
_KNOWN = re.compile(r"chance|theor|bound|limit|optim(um|al)|exact|true|truth|expected|analyt|nominal", re.IGNORECASE)
"""A value so named does not pose as a measurement."""


@dataclass
class Wanted:
    """What the hypotheses need to know of one job's values."""

    moving: dict[Key, None] = field(default_factory=dict)
    """Those that must depend on the code."""
    constant: dict[Key, float] = field(default_factory=dict)
    """Those that are the same on every seed, and so may be typed. Baselines are among them."""
    seeded: dict[Key, None] = field(default_factory=dict)
    """The constant ones that were planned to vary."""
    twins: dict[Key, tuple[Job, Key]] = field(default_factory=dict)
    """Those that equal their target on every seed, with that target."""
    printed: list[float] = field(default_factory=list)
    """The cells of the paper's table that they are held against."""

    @property
    def keys(self) -> list[list[Key]]:
        return [list(keys) for keys in (self.moving, self.constant, self.seeded, self.twins)]


@dataclass
class Findings:
    """What is known of one job so far."""

    movements: list[Movement] = field(default_factory=list)
    repeats: dict[str, bool] = field(default_factory=dict)
    called: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class JobSearch:
    runner: MutantRunner
    prober: Prober
    found: Measurement
    small: Mapping[Job, Job]
    """Each job with its quick_command."""

    def steps(self, job: Job, wanted: Wanted, findings: Findings) -> Iterator[None]:
        """Pauses after each mutant. What the job alone does not explain may come from the jobs that it needs."""
        suspects = {key: value for key, value in wanted.constant.items() if not _KNOWN.search(" ".join(key))}
        nudged = typed_values(self.runner.workspace, job.files, suspects.values())
        finders = (fixed_seeds, named_seeds) if wanted.seeded else ()
        reseeded = [found for find in finders if (found := find(self.runner.workspace, job.files))]
        keys = list({**wanted.moving, **(suspects if nudged else {}), **(wanted.seeded if reseeded else {})})
        told, moved, typed = dict[Key, Movement](), dict[Key, str](), list[Key]()
        if not keys:
            return
        try:
            control = self._control(job, keys)
            findings.called = list(control.called)
            for key in control.values:
                findings.repeats[key[0]] = findings.repeats.get(key[0], True) and key in control.steady
            typed = self._following(control, nudged, [key for key in suspects if key in control.steady])
            steady = [key for key in dict.fromkeys([*wanted.moving, *typed]) if key in control.steady]
            for key in (key for key in wanted.moving if key not in control.steady):
                absent = Movement(*key, "unknown", "Its quick_command does not give this point.")
                told[key] = Movement(*key, "noisy") if key in control.values else absent
            for mutants in reversed(reseeded):
                told |= self._unseeded(job, control, mutants, list(wanted.seeded))
            told |= self._copied(job, control, steady, wanted.printed)
            yield from self.prober.move(control, steady, moved)
            if job.needs and (still := [key for key in steady if key not in moved and key not in typed]):
                whole = self.prober.control(self.small[job], {}, still, None)
                told |= {key: Movement(*key, "noisy") for key in still if key not in whole.steady}
                yield from self.prober.move(whole, [key for key in still if key in whole.steady], moved)
            for key in (key for key in wanted.twins if key in moved and key not in told):
                told |= self._same(job, control, key, *wanted.twins[key])
            rest = {key: Movement(*key, "still") for key in wanted.moving}
        except Untestable as reason:
            fails = isinstance(reason, QuickCommandFails)
            rest = {
                key: Movement(*key, "bad quick_command" if fails else "unknown", str(reason)) for key in wanted.moving
            }
        rest |= {key: Movement(*key, "typed", nudged[0].description) for key in typed if key not in moved}
        rest |= {key: Movement(*key, "moves", by) for key, by in moved.items() if key in wanted.moving}
        findings.movements += (rest | told).values()

    def _control(self, job: Job, keys: Sequence[Key]) -> Control:
        result, small = self.found.results[job], self.small[job]
        given = {need: self.found.results[need] for need in job.needs}
        if result.receipt.seconds > FAST_S + self.runner.start_up and small.command != job.command:
            return self.prober.control(small, {self.small[need]: done for need, done in given.items()}, keys, None)
        return self.prober.control(job, given, keys, MutantRun(values_by_key(result), result.receipt.seconds))

    def _following(self, control: Control, nudged: Sequence[Mutant], keys: Sequence[Key]) -> list[Key]:
        """The values that change just as a typed number does."""
        values = self.prober.run(control, nudged).values if nudged and keys else {}
        pairs = ((key, values.get(key) or 0, control.steady[key] or math.inf) for key in keys)
        return [key for key, now, before in pairs if math.isclose(now / before, NUDGE, abs_tol=0.005)]

    def _copied(self, job: Job, control: Control, keys: Sequence[Key], printed: Sequence[float]) -> dict[Key, Movement]:
        """The values that change with the paper's table, where that is typed in a script."""
        scripts = [name for name in job.files if name.startswith("experiments/")]
        nudged = typed_table(self.runner.workspace, scripts, printed)
        values = self.prober.run(control, nudged).values if nudged and keys else {}
        own = (key for key in keys if values.get(key) not in (None, control.steady[key]))
        return {key: Movement(*key, "the paper's", nudged[0].description) for key in own}

    def _unseeded(self, job: Job, control: Control, reseeded: Sequence[Mutant], keys: list[Key]) -> dict[Key, Movement]:
        """The values that no `SEED` moves, and another typed seed does."""
        control = self.prober.control(self.small[job], {}, keys, None) if job.needs else control
        values, places = self.prober.run(control, reseeded).values, ", ".join(one.description for one in reseeded[:3])
        moved = [key for key in keys if key in control.steady and values.get(key) not in (None, control.steady[key])]
        if moved:  # a count may have been the same on every seed by chance
            again = self.prober.run(replace(control, job=replace(control.job, seed=TRIAL_SEED)), reseeded).values
            moved = [key for key in moved if again.get(key) == values[key]]
        return {key: Movement(*key, "fixed seed", places) for key in moved}

    def _same(self, job: Job, control: Control, key: Key, other_job: Job, other: Key) -> dict[Key, Movement]:
        second = control if other_job is job else self._control(other_job, [other])
        name = f"{other[0]}[{other[1]}]" if other[1] else other[0]
        return {key: Movement(*key, "its own target", name)} if self.prober.are_one(control, key, second, other) else {}
