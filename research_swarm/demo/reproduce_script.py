"""The demo's replies. The coder's first hand-in is faulty, so that the engine can be seen to refuse it."""

from contextlib import nullcontext
from pathlib import Path

from research_swarm.api.launch import Inputs
from research_swarm.demo.playback import Part, play, prepared
from research_swarm.demo.server import Call, Reply, Request
from research_swarm.project.project import DEFAULT

PAPER = str(DEFAULT / "input/week_1/secretary.pdf")


def inputs() -> nullcontext[Inputs]:
    return nullcontext(Inputs(papers=[PAPER]))


def parts() -> dict[str, Part]:
    here = Path(__file__).with_name("reproduce")
    return {
        "read": Part(
            "paper-reader",
            "Read secretary",
            prepared(here, "summaries"),
            "The summary and the claims of the paper are written.",
            before=[Call("Read", {"file_path": "papers/secretary/text.txt"})],
        ),
        "plan": Part("planner", "Plan the reproduction", prepared(here, "plans"), "The plan is written."),
        "code": Part(
            "coder",
            "Implement the plan",
            prepared(here / "faulty", "code"),
            "The code is written, and its tests pass.",
            after=[Call("Bash", {"command": "cd code && python -m pytest -q"})],
            repair=prepared(here, "code"),
        ),
        "experiment": Part(
            "experimenter",
            "Write the experiments",
            prepared(here, "experiments"),
            "The experiments are ready to run.",
            later=prepared(here / "follow_up", "experiments"),
            later_closing="The peak is flat, so I tried what a misjudged number of candidates costs.",
        ),
        "review": Part("reviewer", "Review the work", prepared(here, "reviews"), "The review is written."),
        "deliver": Part("director", "Write the report", prepared(here, "writing"), "The report is written."),
    }


def script(request: Request) -> Reply:
    return play(parts(), request)
