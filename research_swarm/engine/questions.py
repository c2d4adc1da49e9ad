"""Puts questions to a person. They go through the journal, so an answer may come from any process."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Literal

from research_swarm.contracts import events as ev
from research_swarm.contracts.errors import Interrupted, Refusal, UserError
from research_swarm.controllers import policy
from research_swarm.store.run import Run

Reply = tuple[ev.Choice, str]
Person = Callable[[ev.Asked, Callable[[], bool]], Reply | None]
"""Blocks until it has a reply. Returns None if nobody is there, or once its second argument, `is_open`, is false."""


def nobody(question: ev.Asked, is_open: Callable[[], bool]) -> None:
    return None


class Questions:
    """Its methods block, and take one question at a time."""

    def __init__(self, run: Run, person: Person, stop: threading.Event, *, sandboxed: bool) -> None:
        self._run, self._person, self._stop, self._sandboxed = run, person, stop, sandboxed
        self._lock = threading.RLock()
        self._trusted_stages: set[str] = set()

    def wait(self, question: ev.Asked) -> None:
        """Lets the person answer a question that is in the journal. It stays open if nobody does."""
        journal = self._run.journal

        def is_open() -> bool:
            if self._stop.is_set():
                raise Interrupted
            journal.refresh()
            return question.seq in journal.state.questions

        with self._lock:
            if is_open() and (reply := self._person(question, is_open)):
                try:
                    journal.answer(question.seq, *reply)
                except UserError:
                    if is_open():  # otherwise another answer came first
                        raise

    def ask(self, kind: Literal["bash", "path", "question"], stage: str, role: str, text: str) -> Reply:
        journal = self._run.journal
        # Nobody watches a validation-only run, unless --bash ask says so.
        if kind != "bash" and journal.state.settings.approval_mode == "validation-only":
            return "unanswered", ""
        with self._lock:
            question = journal.append(ev.Asked(kind=kind, stage=stage, role=role, text=text))
            self.wait(question)
            with suppress(UserError):
                journal.answer(question.seq, "unanswered")
        answer = next(a for a in journal.find(ev.Answered, after=question.seq) if a.question == question.seq)
        return answer.choice, answer.text

    def allowed(self, stage: str, kind: Literal["bash", "path"], role: str, text: str) -> bool:
        with self._lock:
            if kind == "bash" and stage in self._trusted_stages:
                return True
            choice, _ = self.ask(kind, stage, role, text)
            if choice == "stage":
                self._trusted_stages.add(stage)
            return choice in ("yes", "stage")

    def permit(self, stage: str, command: str) -> None:
        """Clears one of the engine's own commands as an agent's would be."""
        settings = self._run.state.settings
        decision = policy.command(settings, self._sandboxed)
        if decision.verdict == "deny" and (self._sandboxed or settings.no_sandbox):
            raise Refusal(decision.reason)
        if decision.verdict != "allow" and not self.allowed(stage, "bash", "engine", command):
            raise Refusal(f"The user did not allow this command: {command[:300]}")
