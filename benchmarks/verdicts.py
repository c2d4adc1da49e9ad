"""How often a verdict is false when the truth lies on the boundary, and what the caution costs.

Run as `python -m benchmarks.verdicts [STUDIES]`. Each figure stands beside that of the t interval alone.
"""

import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from research_swarm.contracts.handins import Hypothesis
from research_swarm.contracts.results import Judged, Verdict
from research_swarm.lab.comparisons import Comparison
from research_swarm.lab.decisions import Decision, Rule
from research_swarm.lab.values import Values
from research_swarm.lab.verdicts import judge_all
from tests.lab.made_up import flat, table

Draw = Callable[[int], Any]
STUDIES = int(sys.argv[1]) if sys.argv[1:] else 2000
RULES = Rule(), Rule(version=1)
rng = np.random.default_rng(0)
SPREADS: dict[str, tuple[Draw, float, float]] = {
    "normal": (lambda n: rng.normal(10, 1, n), 10, 1),
    "heavy-tailed (t, 3)": (lambda n: 10 + rng.standard_t(3, n), 10, math.sqrt(3)),
    "lognormal": (lambda n: rng.lognormal(0, 1, n), math.exp(0.5), math.sqrt((math.e - 1) * math.e)),
    "lognormal plus 10": (lambda n: 10 + rng.lognormal(0, 1, n), 10 + math.exp(0.5), math.sqrt((math.e - 1) * math.e)),
}
"""Each with its mean and deviation."""


def asks(relation: str, target: float, **fields: Any) -> Hypothesis:
    return Hypothesis(**{"id": "H", "text": "x", "metric": "x", "relation": relation, "target": float(target)} | fields)


def show(what: str, shares: Sequence[Sequence[float]]) -> None:
    print(f"{what:<66}", *(f"{now:6.1%} ({plain:5.1%})" for now, plain in shares), sep="  ", flush=True)


def decided(drawn: Any, hypothesis: Hypothesis, rules: Sequence[Rule]) -> list[Verdict]:
    """The engine's own decision, without the search for the values and the notes."""
    numbers, (values, series) = [float(value) for value in drawn], seeds_of(len(drawn))
    comparison = Comparison({}, replace(series, values=numbers), float(hypothesis.target or 0))
    return [Decision(hypothesis, comparison, values, rule, 1).verdict for rule in rules]


@cache
def seeds_of(count: int) -> tuple[Values, Any]:
    return (values := flat(x=[0.0] * count)), values.one("x")


def share(draw: Draw, seeds: int, hypothesis: Hypothesis, verdict: str = "supported") -> list[float]:
    found = [decided(draw(seeds), hypothesis, RULES) for _ in range(STUDIES)]
    return list(np.mean(np.array(found) == verdict, axis=0))


def with_added_seeds(draw: Draw, first: int, hypothesis: Hypothesis) -> list[float]:
    """The plain t interval is looked at as often, with nothing allowed for it."""
    looks, found = [*(n for n in (first, 2 * first, 4 * first, 8 * first) if n < 40), 40], []
    for drawn in (draw(40) for _ in range(STUDIES)):
        verdicts = zip(*(decided(drawn[:n], hypothesis, (Rule(looks=looks), RULES[1])) for n in looks), strict=True)
        found.append([next((one for one in own if one != "inconclusive"), "") == "supported" for own in verdicts])
    return list(np.mean(found, axis=0))


def twenty(seeds: int, each: bool, is_false: Callable[[list[Judged], Rule], bool]) -> list[float]:
    values, found = table({m: [0.0] * seeds for m in range(20)}, "m"), []
    hypotheses = [asks("less", 10, each=["m"])] if each else [asks("less", 10, metric=f"x[m={m}]") for m in range(20)]
    for _ in range(STUDIES // 5):
        values.number[:] = rng.normal(10, 1, len(values))
        found.append([is_false(judge_all(hypotheses, values, {}, rule), rule) for rule in RULES])
    return list(np.mean(found, axis=0))


def main() -> None:
    seeds, normal = (3, 5, 10), SPREADS["normal"][0]
    print(
        f"{f'False verdicts in {STUDIES:,} studies (with the t interval alone)':<66}",
        *(f"{n:>8} seeds" for n in seeds),
        sep="  ",
    )
    for name, (draw, mean, _) in SPREADS.items():
        show(f"{name}: supported", [share(draw, n, asks("less", mean)) for n in seeds])
    for name in ("normal", "heavy-tailed (t, 3)"):
        show(f"{name}, with max_seeds 40", [with_added_seeds(SPREADS[name][0], n, asks("less", 10)) for n in seeds])
    show(
        "a table of 20 cells: contradicted",
        [twenty(n, True, lambda js, _: js[0].verdict == "contradicted") for n in seeds],
    )
    show(
        "0 or 1, true rate 0.8: above 0.95",
        [share(lambda n: rng.random(n) < 0.8, n, asks("greater", 0.95)) for n in seeds],
    )
    # The paper's run is a draw too, which comes to shifting ours.
    one_run = asks("approx", 10, tolerance=0.5, one_run=True)
    show(
        "one run of the same method: contradicted",
        [share(lambda n: normal(n) + rng.normal(), n, one_run, "contradicted") for n in seeds],
    )

    def survivor(verdicts: list[Judged], rule: Rule) -> bool:
        return any(one.verdict == "supported" and one.survives_correction is not False for one in verdicts)

    show("20 hypotheses: one supported, and said to survive", [twenty(n, False, survivor) for n in seeds])
    print("\nPower: supported when it is true by one deviation")
    for name, (draw, mean, deviation) in SPREADS.items():
        show(name, [share(draw, n, asks("less", mean + deviation)) for n in seeds])
    show("normal, with max_seeds 40", [with_added_seeds(normal, n, asks("less", 11)) for n in seeds])
    show(
        "0 or 1, true rate 0.95: above 0.5",
        [share(lambda n: rng.random(n) < 0.95, n, asks("greater", 0.5)) for n in seeds],
    )
    show(
        "one run that lies 3 deviations off: contradicted",
        [share(lambda n: normal(n) + 3, n, one_run, "contradicted") for n in seeds],
    )


if __name__ == "__main__":
    main()
