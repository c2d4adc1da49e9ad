"""From receipts to `results/results.json` and `results/values.csv`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from research_swarm.contracts import events as ev
from research_swarm.contracts.errors import Refusal, listing
from research_swarm.contracts.handins import Claim, Hypothesis
from research_swarm.contracts.points import describe
from research_swarm.contracts.results import Metric, Receipt, Results
from research_swarm.lab.receipts import FOLDER, JobResult, load_result
from research_swarm.lab.values_file import write_values
from research_swarm.store import files, handins
from research_swarm.store.run import Run

if TYPE_CHECKING:
    from research_swarm.lab.decisions import Rule
    from research_swarm.lab.values import Values

RESULTS, VALUES_CSV = "results/results.json", "results/values.csv"
_FIGURES = (".png", ".svg", ".jpg", ".jpeg", ".gif", ".webp", ".pdf")


def compute(
    hypotheses: Sequence[Hypothesis], claims: Mapping[str, Claim], values: Values, rule: Rule | None = None
) -> Results:
    """All of the results that follows from the receipts."""
    from research_swarm.lab.alternatives import with_alternatives
    from research_swarm.lab.comparisons import has_cells
    from research_swarm.lab.decisions import Rule
    from research_swarm.lab.verdict_notes import of_study
    from research_swarm.lab.verdicts import judge_all

    rule = rule or Rule()
    every, planned = [job.receipt for job in values.jobs], values.only(lambda receipt: not receipt.exploratory)
    receipts = [receipt for receipt in every if not receipt.exploratory]
    failures = sorted((r for r in receipts if r.error), key=lambda r: -1 if r.once else values.seeds.index(r.seed))
    runs = Counter((receipt.experiment, describe(receipt.params)) for receipt in receipts if not receipt.once)
    flat = [name for receipt in every if not (receipt.params or receipt.varied) for name in receipt.metrics]
    flat += [name for receipt in every if receipt.is_file and not receipt.by for name in receipt.supplied]
    selected = [name for hypothesis in hypotheses if not has_cells(hypothesis, claims) for name in hypothesis.metrics]
    failed = {receipt.seed for receipt in failures if rule.version > 1}
    figures = _figures(values.jobs, min(values.seeds, key=failed.__contains__)) if receipts else {}
    verdicts, partly = judge_all(hypotheses, planned, claims, rule), bool(failures) and rule.version > 1
    return Results(
        experiments_executed=not all(r.is_file for r in receipts)
        and not failures
        and set(runs.values()) <= {len(values.seeds)},
        exit_code=(failures[0].exit_code or 1) if failures else 0,
        seeds=values.seeds,
        rule=rule.version,
        looks=list(rule.looks),
        notes=list(of_study(hypotheses, verdicts, len(values.seeds), rule)),
        failures=list(_failures(receipts)) if partly else [],
        metrics={name: one for name in dict.fromkeys([*flat, *selected]) if (one := _metric(values, name, partly))},
        hypotheses=[with_alternatives(*pair, values, claims, rule) for pair in zip(verdicts, hypotheses, strict=True)],
        figures={name: path for name, (path, _) in figures.items()},
        once_figures=[name for name, (_, receipt) in figures.items() if receipt.once],
        receipts=[receipt.id for receipt in every],
        supplied=list({file.name: file for receipt in every for file in receipt.supplied.values()}.values()),
        exploratory=list(dict.fromkeys(r.experiment for r in every if r.exploratory and not r.varied)),
    )


def _metric(values: Values, name: str, partly: bool) -> Metric | None:
    """With `partly`, also of only the seeds that did not fail."""
    from research_swarm.lab.comparisons import is_whole

    with suppress(Refusal):  # it is written twice, so its name alone says nothing
        if (series := values.one(name)) and (partly or is_whole(series, values.seeds)):
            return series.metric
    return None


def _failures(receipts: Sequence[Receipt]) -> Iterator[str]:
    for name in dict.fromkeys(receipt.experiment for receipt in receipts if receipt.error):
        own = [receipt for receipt in receipts if receipt.experiment == name]
        failed = [receipt for receipt in own if receipt.error]
        which = listing((f"[{describe({**receipt.params, 'seed': receipt.seed})}]" for receipt in failed), 4)
        yield f"{len(failed)} of {len(own)} jobs of {name} failed, at {which}: {(failed[0].error or '')[:200]}"


def is_figure(name: str) -> bool:
    return name.lower().endswith(_FIGURES)


def _figures(jobs: Sequence[JobResult], first_seed: int) -> dict[str, tuple[str, Receipt]]:
    figures: dict[str, tuple[str, Receipt]] = {}
    for job, receipt in ((job, job.receipt) for job in jobs):
        if not (receipt.error or receipt.varied) and (receipt.once or receipt.seed == first_seed):
            for name, path in zip(job.output_names, receipt.outputs, strict=True):
                if is_figure(name):
                    name = f"{describe(receipt.params)}/{name}" if receipt.params else name
                    figures[f"{receipt.experiment}/{name}" if name in figures else name] = path, receipt
    return figures


def values_of(run: Run) -> Values:
    """The values of the results that stand. Raises `Refusal` if a receipt or its rows are damaged."""
    results = run.state.results or Results(experiments_executed=False, exit_code=0)
    return _load_values(run.workspace, tuple(results.receipts), tuple(results.seeds))


@lru_cache(maxsize=1)
def _load_values(workspace: Path, receipts: tuple[str, ...], seeds: tuple[int, ...]) -> Values:
    from research_swarm.lab.values import Values

    loaded = (handins.load(workspace, f"{FOLDER}/{name}.json", Receipt) for name in receipts)
    return Values([JobResult(receipt, workspace) for receipt in loaded], seeds)


def record_results(run: Run, stage: str, results: Results) -> None:
    """Makes these the stage's results, and the run's latest."""
    if not (measured := run.state.measured) or (measured.stage, measured.results) != (stage, results):
        run.journal.append(ev.Measured(stage=stage, results=results))
    write_results(run)


def results_were_edited(run: Run) -> bool:
    if not (results := run.state.results):
        return False
    return handins.load_if_valid(run.workspace, RESULTS, Results) != results or not _values_match(run, results)


def write_results(run: Run) -> None:
    """Makes `results.json` and `values.csv` what the journal says: the results that stand, or no file."""
    if (results := run.state.results) is None:
        (run.workspace / RESULTS).unlink(missing_ok=True)
    else:
        files.write(run.workspace / RESULTS, results.model_dump_json(indent=1))
    if results and results.values_sha256:
        with suppress(Refusal):  # a damaged receipt is for `verify` to name
            if not _values_match(run, results):
                write_values([load_result(run, name) for name in results.receipts], run.workspace / VALUES_CSV)
    elif f"workspace/{VALUES_CSV}" not in run.state.files:  # in format 1, an experiment could save a file of this name
        (run.workspace / VALUES_CSV).unlink(missing_ok=True)


def _values_match(run: Run, results: Results) -> bool:
    return not results.values_sha256 or results.values_sha256 in files.hashes(run.workspace, [VALUES_CSV]).values()
