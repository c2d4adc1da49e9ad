"""Which typed numbers, quotes and citations the engine takes."""

import pytest

from research_swarm.checks.evidence import quotes
from research_swarm.checks.sources import store_of
from research_swarm.contracts import events as ev
from research_swarm.contracts.settings import Settings
from research_swarm.engine.context import Context
from research_swarm.lab.lab import Lab
from research_swarm.lab.sandbox import Sandbox
from research_swarm.store import files
from research_swarm.store import run as runs
from research_swarm.workflows.common.sourced_prose import sourced_prose
from tests.web import TEXT, claim, evidence

CLAIMS = [claim("C1", "an error of 16.5%"), claim("C2", "needs 2.5 megabytes"), claim("CUT", "6.5% in one kilobyte")]
CLAIMS.append(claim("C3", "It cost 1,234.5 at 1.5e-3."))


@pytest.fixture
def context(tmp_path):
    with runs.start(tmp_path / "run", "Is 99.9% within reach?", Settings(workflow="ask")) as run:
        for name, text in {"a.txt": f"{TEXT} It cost 1,234.5 at 1.5e-3.", "b.txt": "Nobody quotes this."}.items():
            (tmp_path / name).write_text(text)
            store_of(run).add([tmp_path / name])
        run.journal.append(ev.StagesDeclared(after={"other": [], "answer": []}))
        for stage in ("other", "answer"):
            run.journal.append(ev.StageStarted(stage=stage, writes=[f"{stage}/evidence.json"]))
        files.write(run.workspace / "other/evidence.json", evidence(*CLAIMS))
        yield Context(run=run, stage="answer", lab=Lab(run, Sandbox("none")))


@pytest.mark.parametrize(
    ("text", "taken"),
    [
        ("It errs by 16.5% [@S1#C1].", True),
        ("It errs by 0.165, or 16,5 per cent [@S1].", True),
        ("| A | B |\n|---|---|\n| 16.5% | [@S1#C1] |", True),
        ("You asked for 99.9%. Start with `5%` of the traffic.", True),
        ("It cost 1,234.5 at a rate of 1.5e-3 [@S1#C3].", True),
        ("It cost 9,234.5 [@S1#C3].", False),
        ("It cost 234.5 [@S1#C3].", False),
        ("It errs by 16.5%.", False),
        ("It errs by 16.5% [@S1#C2].", False),
        ("It errs by 16.5%.\n\nSo it is said [@S1#C1].", False),
        ("| A | B |\n|---|---|\n| 16.5% | x |\n| y | [@S1#C1] |", False),
        ("It errs by 17% [@S1#C1].", False),
        ("It errs by 6.5% [@S1#CUT].", False),
        ("It needs 2.5% [@S1#C2].", False),
        ("It is so [@S2].", False),
        ("It is so [@remembered].", False),
    ],
)
def test_a_typed_number_needs_a_quote_beside_it(context, text, taken):
    files.write(context.workspace / "answer.md", text)
    assert {outcome.status for outcome in sourced_prose(context, "answer.md")} == {"passed" if taken else "failed"}


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        (claim("W1", "an error of 1.5%"), "is not in the source"),
        (claim("W1", "6.5% in one kilobyte", value=6.5), "is not in its quote"),
        (claim("W1", "anything", source="S9"), "Fetch it first"),
        (claim("C1", "cannot list its items"), "Give yours another id"),
    ],
)
def test_a_false_claim_is_refused(context, wrong, cause):
    files.write(context.workspace / "answer/evidence.json", evidence(wrong))
    (outcome,) = quotes(context)
    assert outcome.status == "failed" and cause in outcome.message
