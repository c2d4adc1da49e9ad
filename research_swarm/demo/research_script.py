"""The replies of the demo's study: five classifiers on scikit-learn's digits."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import distribution
from pathlib import Path

from research_swarm.api.launch import Inputs
from research_swarm.demo.playback import Part, play, prepared
from research_swarm.demo.server import Call, Reply, Request
from research_swarm.store.scratch import scratch


@contextmanager
def inputs() -> Iterator[Inputs]:
    """The study's one source is the description of the digits that comes with scikit-learn."""
    described = Path(str(distribution("scikit-learn").locate_file("sklearn/datasets/descr/digits.rst")))
    with scratch() as folder:
        copy = Path(folder, "scikit-learn-digits.txt")
        copy.write_bytes(described.read_bytes().partition(b"\n\n")[2])  # from its title on
        yield Inputs(sources=[copy])


def parts() -> dict[str, list[Part]]:
    def part(role: str, task: str, *paths: str, before: Sequence[Call] = ()) -> Part:
        return Part(role, task, prepared(Path(__file__).with_name("research"), *paths), "It is written.", before)

    read = Call("Read", {"file_path": "sources/S1/text.txt"})
    return {
        "01_literature_survey": [part("researcher", "Survey what is known", "literature", before=[read])],
        "02_hypothesis_generation": [
            part("planner", "State the hypotheses", "notes/hypotheses.md", "notes/hypotheses.json")
        ],
        "03_study_design": [part("planner", "Design the study", "plans")],
        "04_implementation": [part("coder", "Implement the protocol", "code")],
        "05_experimentation": [part("experimenter", "Write the experiments", "experiments")],
        "06_analysis": [
            part("reviewer", "Review the work", "reviews"),
            part("writer", "Interpret the results", "notes/analysis.md"),
        ],
        "07_writing": [part("writer", "Write the paper", "writing/report.md", "writing/evidence.json")],
        "08_dissemination": [part("writer", "Write the release note", "writing/release_note.md")],
    }


def script(request: Request) -> Reply:
    return play(parts(), request)
