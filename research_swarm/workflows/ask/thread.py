"""An `ask` run as a thread: the request and each follow-up is a turn, with stages and a folder of its own."""

import re
from dataclasses import dataclass
from pathlib import Path

from research_swarm.contracts import events as ev
from research_swarm.contracts.evidence import EVIDENCE
from research_swarm.contracts.outcome import Outcome
from research_swarm.store import diffs, files, handins
from research_swarm.store.run import Run
from research_swarm.workflows.ask.formats import Approach, AskOptions
from research_swarm.workflows.ask.repository import Repository


@dataclass(frozen=True)
class ThreadTurn:
    """One request of a thread, and where the work on it is."""

    number: int
    request: str
    mode: str

    def stage(self, name: str) -> str:
        """The name of one of its stages: `plan` in the first turn, `2-plan` in the second."""
        return name if self.number == 1 else f"{self.number}-{name}"

    def path(self, name: str) -> str:
        """The path, under the workspace, of one of its files."""
        return f"turn-{self.number}/{name}"

    @property
    def answer(self) -> str:
        return self.path("answer.md")

    @property
    def evidence(self) -> str:
        return self.path(EVIDENCE)

    @property
    def diff(self) -> str:
        return self.path("change.diff")

    @property
    def final(self) -> str:
        """The stage that leaves the deliverable as it is delivered."""
        return self.stage({"full": "revision", "quick": "answer", "digest": "digest"}[self.mode])

    def approach(self, run: Run) -> Approach | None:
        """The plan, once it is approved on its merits."""
        stage = run.state.stages.get(self.stage("plan"))
        if stage is None or not stage.done or stage.problems:
            return None
        return handins.load_if_valid(run.workspace, self.path("plan.json"), Approach)

    def is_patch(self, run: Run) -> bool:
        """Whether the turn changes the user's repository."""
        approach = self.approach(run)
        return bool(options_of(run).repo) and (approach is None or approach.deliverable == "patch")

    def tested(self, run: Run) -> Outcome | None:
        """How the repository's tests did on the final change. Its data name the Git tree that they ran on."""
        stage = run.state.stages.get(self.final)
        return next((outcome for outcome in stage.outcomes if "tree" in outcome.data), None) if stage else None


def options_of(run: Run) -> AskOptions:
    return AskOptions.model_validate(run.state.settings.options)


def turns(run: Run) -> list[ThreadTurn]:
    mode = options_of(run).mode
    requests = [(run.state.objective, False), *((event.text, event.quick) for event in run.state.follow_ups)]
    return [ThreadTurn(number, text, "quick" if quick else mode) for number, (text, quick) in enumerate(requests, 1)]


def latest_diff(run: Run) -> str | None:
    """The latest change to the repository that the engine checked. None without `--repo`, or before the first."""
    for turn in reversed(turns(run)):
        for name in files.walk(run.workspace, [turn.diff]):
            return diffs.readable((run.workspace / name).read_bytes())
    return None


def turn_of(run: Run, stage: str) -> ThreadTurn:
    numbered = re.match(r"\d+", stage)
    return turns(run)[int(numbered[0]) - 1 if numbered else 0]


def repository_of(run: Run) -> Repository:
    return Repository(Path(files.on_disk(Path(), options_of(run).repo or "")))


def git_steps(run: Run) -> list[tuple[ev.GitIntended, ev.GitEnded | None]]:
    """Each step that the thread set out to take in Git, with the last word on how it ended."""
    ends = {event.intent: event for event in run.journal.find(ev.GitEnded)}
    return [(intent, ends.get(intent.seq)) for intent in run.journal.find(ev.GitIntended)]


def done_steps(run: Run, *actions: str) -> list[ev.GitIntended]:
    return [intent for intent, end in git_steps(run) if intent.action in actions and end and end.outcome == "done"]


def target_branch(run: Run) -> str:
    """The user's branch that the worktree was made from, and into which changes are merged."""
    return done_steps(run, "worktree")[-1].branch
