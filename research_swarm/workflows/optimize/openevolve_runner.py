"""Scores a program with an evaluator that was written for OpenEvolve. It runs in a trial, with nothing of ours."""

import argparse
import importlib.util
import json
import os
import random
import statistics
import sys
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any


@dataclass
class EvaluationResult:
    """Stands in for OpenEvolve's class of this name, where that package is not installed."""

    metrics: dict[str, Any]
    artifacts: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_dict(cls, metrics: dict[str, Any]) -> "EvaluationResult":
        return cls(metrics)


def best_of(metrics: dict[str, Any], name: str) -> dict[str, Any]:
    """Without a `combined_score`, OpenEvolve takes the mean of the numbers."""
    if isinstance(error := metrics.get("error"), str) and error:  # it comes with a score of 0, which might win
        return {"semantic": "invalid", "error": error}
    numbers = {key: float(value) for key, value in metrics.items() if hasattr(value, "__float__")}
    if name == "combined_score" and name not in metrics and numbers:
        return {"score": statistics.fmean(numbers.values())}
    if name not in numbers:
        sys.exit(f"evaluate gave no number named {name}. It gave: {', '.join(metrics) or 'nothing'}")
    return {"score": numbers[name]}


def main() -> None:
    parser = argparse.ArgumentParser()
    for name in ("evaluator", "program", "metric"):
        parser.add_argument(name)
    given, _ = parser.parse_known_args()
    # What the program prints goes to the log, where it cannot be taken for the result.
    result = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    os.chdir(Path(given.program).parent)
    sys.path[0], sys.argv = str(Path(given.evaluator).parent), [given.evaluator]
    if not importlib.util.find_spec("openevolve"):
        for name in ("openevolve", "openevolve.evaluation_result"):
            sys.modules[name] = ModuleType(name)
            vars(sys.modules[name]).update(EvaluationResult=EvaluationResult)
    evaluator = importlib.import_module(Path(given.evaluator).stem)
    random.seed(seed := int(os.environ["SEED"]))
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed(seed)
    found = evaluator.evaluate(given.program)
    if not isinstance(metrics := getattr(found, "metrics", found), dict):
        sys.exit(f"evaluate must return a dict of metrics, and returned {metrics!r:.100}")
    print(json.dumps({"best": best_of(metrics, given.metric)}), file=result, flush=True)


if __name__ == "__main__":
    main()
