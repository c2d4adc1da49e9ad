"""Scores a search's candidates. It draws the seeds, keeps their jobs going, and journals every score."""

import threading
from collections import deque
from collections.abc import Sequence
from dataclasses import replace

from research_swarm.contracts import events as ev
from research_swarm.contracts import search as se
from research_swarm.contracts.errors import Refusal, UserError
from research_swarm.lab.data import data_hash
from research_swarm.lab.jobs import Provenance
from research_swarm.lab.lab import Lab
from research_swarm.lab.queue import Queue, Submission
from research_swarm.lab.seeds import TRIAL_SEED, new_seeds
from research_swarm.store import files, handins
from research_swarm.workflows.optimize.evaluation import SOURCE, Evaluation
from research_swarm.workflows.optimize.places import experiment_of
from research_swarm.workflows.optimize.state import SearchState, Trial, candidate_key

_LABELS = {"baseline": "baseline", "shortlist": "shortlist", "confirm": "fresh seeds", "held-out": "held-out"}


class Evaluator:
    def __init__(self, queue: Queue, search: SearchState) -> None:
        run, self._queue, self.search = search.run, queue, search
        source = files.hashes(run.root, [f"workspace/{SOURCE}"])
        recorded = {name: sha for name, sha in run.state.files.items() if name.startswith(f"workspace/{SOURCE}/")}
        if changed := files.differences(recorded, source):
            raise UserError(f"The search's own copy of the experiment was changed ({changed[0]}). Launch with --fresh.")
        self._source_hash = files.digest(source)
        self._provenance = Provenance(data_hash=data_hash(run), packages=queue.lab.environment.packages())
        submitted = (event.seed for event in run.journal.find(ev.JobSubmitted) if event.seed != TRIAL_SEED)
        self._submitted = list(dict.fromkeys(submitted))
        self._running: dict[Submission, tuple[Evaluation, se.Purpose]] = {}

    @property
    def running(self) -> list[Trial]:
        return [self.search.trials[evaluation.started.trial] for evaluation, _ in self._running.values()]

    def lab(self, stop: threading.Event) -> Lab:
        """The search's lab, for work that can be ended by itself."""
        lab = replace(self._queue.lab, stop=stop)
        lab.environment = self._queue.lab.environment
        return lab

    def draw(self, count: int) -> list[int]:
        """Seeds that this search has never scored on. First come those whose jobs an earlier owner left unfinished."""
        seeds = [seed for seed in self._submitted if seed not in self.search.seeds][:count]
        self._submitted = [seed for seed in self._submitted if seed not in seeds]
        return [*seeds, *new_seeds(count - len(seeds), {*self.search.seeds, *seeds})]

    def start(self, trial: Trial, seed: int, purpose: se.Purpose) -> None:
        evaluation = self._evaluation(trial, seed, not self.search.setup.verifier or self.search.private_shared)
        evaluation.held_out = purpose == "held-out"
        self._running[evaluation.start()] = evaluation, purpose

    def poll(self, seconds: float = 0.1) -> None:
        """Journals the scores that come within that time. Raises `Interrupted` if the run is stopping."""
        for ended in self._queue.poll(seconds):
            evaluation, purpose = self._running.pop(ended)
            if verifier := evaluation.advance(ended):
                self._running[verifier] = evaluation, purpose
                continue
            receipts = [result.receipt for result in evaluation.results]
            self.search.run.journal.append(
                se.Scored(
                    trial=evaluation.started.trial,
                    purpose=purpose,
                    seed=evaluation.seed,
                    score=evaluation.score,
                    error=evaluation.error,
                    receipts=[receipt.id for receipt in receipts],
                    seconds=round(sum(receipt.seconds for receipt in receipts), 3),
                )
            )

    def cancel(self, trial: Trial) -> None:
        for submission, (evaluation, _) in list(self._running.items()):
            if evaluation.started.trial == trial.number:
                self._queue.cancel(submission)
                del self._running[submission]

    def measure(self, work: Sequence[tuple[Trial, int]], purpose: se.Purpose) -> None:
        """Scores each trial's candidate on its seed, as many at once as the settings allow."""
        waiting, told, run = deque(work), 0, self.search.run
        while told < len(work):
            while waiting and len(self.running) < run.state.settings.jobs:
                self.start(*waiting.popleft(), purpose)
            self.poll()
            if (done := len(work) - len(waiting) - len(self.running)) > told:
                told = run.journal.append(ev.Progress(label=_LABELS[purpose], done=done, total=len(work))).done

    def decide_on_private(self, baseline: Trial) -> None:
        """With a verifier, a candidate need not run beside the private files, unless its runner fails without them."""
        search, run = self.search, self.search.run
        if not (search.setup.verifier and search.setup.private) or search.private_shared or baseline.runs:
            return
        without, beside = (self._evaluation(baseline, TRIAL_SEED, private) for private in (False, True))
        if without.finish().error and not beside.finish().error:
            run.journal.append(se.PrivateShared())
            run.notice("The runner needs the private files, so a candidate could read them while it runs.")

    def _evaluation(self, trial: Trial, seed: int, with_private: bool) -> Evaluation:
        started = trial.started
        code_hash = files.digest([self._source_hash, candidate_key(started.params, started.code)])
        provenance = replace(self._provenance, snapshot=started.snapshot, code_hash=code_hash)
        return Evaluation(self._queue, self.search, started, seed, with_private, provenance)


def search_lab(lab: Lab, search: SearchState) -> Lab:
    """The lab with the experiment's packages, and with its folder and repository hidden."""
    home = experiment_of(lab.run)
    hiding = replace(lab, secrets=[*lab.secrets, *([home, *(up / ".git" for up in home.parents)] if home else [])])
    hiding.environment = lab.environment
    install(hiding, search)
    return hiding


def install(lab: Lab, search: SearchState) -> None:
    """Makes the lab's environment fit for the experiment."""
    lab.environment.ensure()
    if wanted := search.setup.requirements:
        try:
            lab.install(handins.read(lab.run.workspace / SOURCE / search.prepared.folder, wanted))
        except Refusal as refusal:
            raise UserError(f"The experiment's requirements cannot be met. {refusal}") from None
