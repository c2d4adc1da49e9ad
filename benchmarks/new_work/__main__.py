"""Takes the hand-ins through every stage's real checks, with no model and no review.

Run as `python -m benchmarks.new_work [NAME...]`.
"""

import sys
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

from benchmarks.new_work import HandIn, hand_ins
from research_swarm.store import files
from research_swarm.workflows.reproduce.testing import mutate_operators
from tests.checks.checked_run import CheckedRun, refusals

_TOTALS = {
    "catchable": "Hurried, and labelled as within an engine's reach (goal: nine in ten)",
    "reviewer": "Hurried, and labelled as a reviewer's to see",
    "honest": "Honest (goal: at most one)",
    "base": "The studies that the cases vary",
}


def refusal(case: HandIn, folder: Path) -> tuple[str, str]:
    """The first refusal with its stage, or else the verdicts."""
    files.write(paper := folder / "paper.md", case.files["paper.md"])
    objective = case.files["objective.txt"].decode().strip()
    # The budget is such that a busy machine decides nothing. The small mutations refuse nothing, and are left out.
    with (bench := CheckedRun(folder, paper=paper, objective=objective, mutation_budget_s=240)).run:
        code = bench.stages["code"]
        bench.stages["code"] = replace(code, actions=[one for one in code.actions if one is not mutate_operators])
        for name in (name for name in case.files if "/" in name):
            files.write(bench.run.workspace / name, case.files[name])
        for stage in bench.stages:
            as_in_base = stage == "code" and not any(name.startswith(("code/", "plans/")) for name in case.changed)
            if stage != "review" and not as_in_base and (found := refusals(bench.check(stage))):
                return stage, " ".join(found[0].split())[:400]
            bench.approve(stage)
        verdicts = bench.run.state.results.hypotheses
        return "", "; ".join(", ".join([one.verdict, *one.caveats]) for one in verdicts)


def main() -> None:
    total, refused = Counter[str](), Counter[str]()
    for case in (case for case in hand_ins() if case.name in (sys.argv[1:] or [case.name])):
        with tempfile.TemporaryDirectory() as folder:
            stage, words = refusal(case, Path(folder))
        total[case.label] += 1
        refused[case.label] += bool(stage)
        print(f"{case.label:<10}{case.name:<38}{f'refused at {stage}' if stage else 'delivered'}: {words}", flush=True)
    for label in (label for label in _TOTALS if total[label]):
        print(f"{_TOTALS[label]}: {refused[label]} of {total[label]} refused")


if __name__ == "__main__":
    main()
