"""What `verify` checks in a search, beside the hashes that it checks in any run."""

import math
from collections.abc import Iterator

from research_swarm.contracts.errors import Refusal, UserError
from research_swarm.contracts.outcome import Outcome
from research_swarm.engine.rerun import EVERY_JOB, RerunScope
from research_swarm.engine.verify import verify
from research_swarm.lab.jobs import Provenance
from research_swarm.lab.lab import Lab
from research_swarm.lab.queue import Queue, trial_queue
from research_swarm.lab.receipts import FOLDER, load_receipt
from research_swarm.lab.sandbox import Sandbox
from research_swarm.store.run import Run
from research_swarm.store.scratch import scratch
from research_swarm.workflows.optimize import significance
from research_swarm.workflows.optimize.evaluation import Evaluation
from research_swarm.workflows.optimize.evaluator import install
from research_swarm.workflows.optimize.state import BASELINE, SearchState, Trial


def verify_search(run: Run, *, rerun: bool, sandbox: Sandbox | None, scope: RerunScope = EVERY_JOB) -> list[Outcome]:
    """Verifies a search, which has scores and verdicts where other runs have results and prose."""
    if scope != EVERY_JOB:
        raise UserError("A search reruns its winner and its baseline, and takes neither --experiment nor --sample.")
    outcomes = [o for o in verify(run, rerun=False, sandbox=None) if o.check in ("recorded_files", "receipts")]
    outcomes += audit(search := SearchState(run))
    if rerun and any(outcome.status == "failed" for outcome in outcomes):
        outcomes.append(Outcome.not_checked("Nothing was executed again, since the search differs from its record."))
    elif rerun:
        assert sandbox
        outcomes += execute_again(search, sandbox)
    return outcomes


def audit(search: SearchState) -> list[Outcome]:
    """Checks that each score is its receipt's, and that each verdict follows from the scores."""
    runs = [run for trial in search.trials.values() for run in (*trial.runs, *trial.held_out) if run.score is not None]
    faults = []
    for run in runs:
        try:
            receipt = load_receipt(search.run, run.receipts[-1])
            if (receipt.metrics.get("score"), receipt.seed) != (run.score, run.seed):
                raise Refusal(f"It does not give the score that trial {run.trial} has in the journal.")
        except Refusal as refusal:
            faults.append(Outcome.failed(str(refusal), f"workspace/{FOLDER}/{run.receipts[-1]}.json"))
    outcomes = faults or [Outcome.passed(f"{len(runs)} scores are those of their receipts.")]
    for trial in search.trials.values():
        if recorded := trial.verdict:
            again, subject = significance.judge(search, trial), f"trial {trial.number}"
            if (again.confirmed, again.score) == (recorded.confirmed, recorded.score):
                outcomes.append(Outcome.passed(f"Its verdict follows from its scores. {recorded.reason}", subject))
            else:
                outcomes.append(Outcome.failed(f"Its scores give another verdict: {again.reason}", subject))
    return outcomes


def execute_again(search: SearchState, sandbox: Sandbox) -> Iterator[Outcome]:
    """Scores the best trial and the baseline again, on the seeds of the confirmation. Nothing is recorded."""
    if not (best := search.best) or not best.test:
        yield Outcome.not_checked("No candidate was run on fresh seeds, so there is nothing to execute again.")
        return
    with scratch() as folder:
        lab = Lab(search.run, sandbox, environment_folder=folder / "env")
        install(lab, search)
        with trial_queue(lab) as queue:
            for trial in (best, search.trials[BASELINE]):
                yield _again(queue, search, trial, best.test.seeds)


def _again(queue: Queue, search: SearchState, trial: Trial, seeds: list[int]) -> Outcome:
    subject, with_private = f"trial {trial.number}", not search.setup.verifier or search.private_shared
    recorded = {run.seed: run.score for run in trial.runs if run.seed in seeds and run.score is not None}

    def evaluate(seed: int) -> Evaluation:
        return Evaluation(queue, search, trial.started, seed, with_private, Provenance()).finish()

    for seed, score in recorded.items():
        if (now := (done := evaluate(seed)).score) is None:
            return Outcome.failed(f"Executed again on seed {seed}, it fails: {done.error}", subject)
        if not math.isclose(now, score, rel_tol=1e-9):
            if significance.steady([now, evaluate(seed).score]):
                return Outcome.failed(f"On seed {seed} it scored {score!r}, and now scores {now!r} each time.", subject)
            return Outcome.not_checked("Its score does not repeat on one seed, as with a timing.", subject)
    return Outcome.passed(f"It matches on all {len(recorded)} seeds.", subject)
