"""A defect that the experimenter hands in counts once its command fails for the engine too, because of `code/`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from research_swarm.checks.view import StageView
from research_swarm.contracts.handins import Defect
from research_swarm.contracts.outcome import Outcome

# As Python and pytest print them.
_FRAME_IN_CODE = re.compile(r'^(E? *File "[./]*code/|[./]*code/\S+:\d+: )', re.MULTILINE)
_EXCEPTION = re.compile(r"^(?:E +)?(?:\w+\.)*(\w+(?:Error|Exception))\b", re.MULTILINE)
_ON_PURPOSE = re.compile(r"^(?:> | {4}) *raise .*\n(?:[ ~^]*\n)*(?:E +)?[\w.]+(?::|$)", re.MULTILINE)
_NEVER_STARTED = re.compile(
    r"can't open file|: No module named|no tests ran|^usage: |^bash: .*(syntax error|EOF)", re.MULTILINE
)


@dataclass(frozen=True)
class DefectRun:
    """How the command that should show a defect ended."""

    defect: Defect | None = None
    """None if the experimenter reports none."""
    exit_code: int = 0
    ending: str = ""
    output: str = ""
    can_return: bool = False
    """Whether the run can still go back to the coder."""

    @property
    def objection(self) -> str:
        """Why the command shows no defect, if it does not."""
        if not self.ending:
            return "Its command exits with 0 for the engine. Make it fail because of the bug, or remove `defect`."
        said = f"{self.ending}\n{self.output[-2000:]}".strip()
        if _FRAME_IN_CODE.search(self.output):
            return ""
        if self.exit_code in (126, 127) or _NEVER_STARTED.search(self.output):
            return f"Its command could not start, which shows no bug. Keep its script in experiments/. {said}"
        raised = _EXCEPTION.findall(self.output)
        if raised and "AssertionError" not in raised and not _ON_PURPOSE.search(self.output):
            fix = "Mend the script. If code/ gives a wrong result or lacks something, show that with an `assert`."
            return f"Its command fails in your own script ({raised[-1]}), not in code/. {fix} {said}"
        return ""

    @property
    def confirmed(self) -> bool:
        return bool(self.defect) and not self.objection

    @property
    def returns_to_code(self) -> bool:
        """Whether the run will go back to the coder, so that measuring now would be wasted."""
        return self.confirmed and self.can_return


def defect(context: StageView) -> Iterator[Outcome]:
    run = context.record(DefectRun)
    if run.defect and run.confirmed:
        fix = f"{run.defect.text}\nShown by `{run.defect.command}`: {run.ending}\n{run.output[-1000:]}".strip()
        yield Outcome.passed("Its command fails for the engine too.", "defect", fix=fix)
    elif run.defect:
        yield Outcome.failed(run.objection, "defect")


def fixes_in(outcomes: Sequence[Outcome]) -> list[str]:
    """What the coder must mend, if a defect was confirmed."""
    return [str(outcome.data["fix"]) for outcome in outcomes if outcome.subject == "defect" and "fix" in outcome.data]


def refuse(context: StageView, message: str, subject: str) -> Outcome:
    """A failure, unless a confirmed defect may be its cause: the experimenter cannot mend that."""
    if context.record(DefectRun).confirmed:
        return Outcome.not_checked(f"A defect in the code is open. {message}", subject)
    return Outcome.failed(message, subject)
