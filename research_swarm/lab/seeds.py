"""The seeds of a run. The engine draws them, so that nobody can pick lucky ones."""

import secrets
from collections.abc import Container

from research_swarm.contracts import events as ev
from research_swarm.store.run import Run

TRIAL_SEED = 1234
"""For executions that give no result. It is outside the range that is drawn from."""
ONCE_SEED = 4321
"""For the jobs of a `once` experiment. It too is none of a run's, so nothing is tuned on a seed that is judged."""


def draw_seeds(run: Run, count: int) -> list[int]:
    """The run's first `count` seeds. A revised plan that wants more keeps those drawn before."""
    seeds = [*run.state.seeds, *new_seeds(count - len(run.state.seeds), run.state.seeds)]
    if seeds != run.state.seeds:
        run.journal.append(ev.SeedsDrawn(seeds=seeds))
    return seeds[:count]


def new_seeds(count: int, used: Container[int]) -> list[int]:
    seeds: list[int] = []
    while len(seeds) < count:
        # Small enough that `seed * 1000 + trial` still fits the 32 bits that most generators take.
        if (seed := 100_000 + secrets.randbelow(1_900_000)) not in used and seed not in seeds:
            seeds.append(seed)
    return seeds
