"""Every file that a stage must hand in is there, is not empty and, if it has a format, is valid."""

from collections.abc import Iterator

from research_swarm.checks.view import StageView
from research_swarm.contracts.errors import Refusal
from research_swarm.contracts.outcome import Outcome
from research_swarm.contracts.workflow import Stage
from research_swarm.store import files


def required_files(stage: Stage, context: StageView) -> Iterator[Outcome]:
    for pattern in (*stage.requires, *stage.hand_ins):
        names = [pattern.replace("<paper>", paper) for paper in context.papers] if "<paper>" in pattern else [pattern]
        for name in names:
            try:
                require(context, name)
                if model := stage.hand_ins.get(pattern):
                    context.load(name, model)
                yield Outcome.passed(subject=name)
            except Refusal as refusal:
                yield Outcome.failed(str(refusal))


def require(context: StageView, name: str) -> None:
    """Refuses a file that is missing or blank. A project may need no packages, so `requirements.txt` may be."""
    context.last_read = name
    with files.regular_file(context.workspace, name).open("rb") as file:
        if not file.read(1 << 16).strip() and not name.endswith("requirements.txt"):
            raise Refusal(f"{name} is empty.")
