"""The report of a thread: the latest answer first, then its evidence and how it came about."""

from dataclasses import dataclass, replace

from research_swarm.contracts.evidence import Evidence, SourcedClaim
from research_swarm.contracts.handins import REPORT
from research_swarm.contracts.outcome import Outcome
from research_swarm.engine.context import Context
from research_swarm.report import document, page
from research_swarm.report.facts import Facts
from research_swarm.store import diffs, files
from research_swarm.store.handins import load_if_valid
from research_swarm.store.run import Run
from research_swarm.workflows.ask.formats import Approach, Critique, Digest, Objection, Response, Responses
from research_swarm.workflows.ask.thread import ThreadTurn, git_steps, turn_of, turns


@dataclass(frozen=True)
class Exchange:
    """One turn, as the templates read it."""

    turn: ThreadTurn
    answer: str
    approach: Approach | None
    findings: list[tuple[Objection, Response | None]]
    digest: Digest | None
    quotes: list[SourcedClaim]
    """The quotes of a digest, best first."""
    diff: str
    """The change to the repository. Empty unless the turn was to make one."""
    tested: Outcome | None
    git: list[str]
    doubts: list[str]


def publish(context: Context) -> None:
    """Writes `report.html` and `report.md`, and journals their hashes."""
    run = context.run
    *earlier, latest = (_exchange(run, turn) for turn in turns(run))
    files.write(run.workspace / REPORT, latest.answer)  # where `verify` looks for the prose
    facts = Facts(run)
    if latest.digest:  # its quotes are the answer, and need not be listed again under their sources
        facts.sources = replace(facts.sources, claims={})
    values = document.html_values(facts) | {"x": latest, "earlier": earlier}
    parts = [
        page.Chapter("Answer", page.fragment("ask/templates/answer.html", **values), headed=False),
        page.Chapter("Critique", page.fragment("ask/templates/critique.html", **values)),
        page.Chapter("What is not established", page.fragment("ask/templates/doubts.html", **values)),
        page.Chapter("Evidence", page.fragment("sources.html", **values)),
        page.Chapter("Earlier in this thread", page.fragment("ask/templates/earlier.html", **values)),
        page.Chapter("Plan", page.fragment("ask/templates/approach.html", **values)),
        page.Chapter("The run", page.fragment("run.html", **values)),
    ]
    kind = latest.approach.deliverable if latest.approach else {"quick": "single pass"}.get(latest.turn.mode, "digest")
    html = page.render(latest.turn.request, parts, facts=[kind, *facts.header], notices=facts.notices)
    document.save(facts, html, document.markdown(facts, "ask/templates/thread.md", x=latest))
    run.record([f"workspace/{REPORT}"])


def _unchecked(run: Run, turn: ThreadTurn) -> list[str]:
    """What the checks of a turn left unchecked. Where a draft was revised, only the revision counts."""
    stages = {name: stage for name, stage in run.state.stages.items() if turn_of(run, name) == turn}
    if turn.mode == "full" and stages[turn.final].status == "approved":
        del stages[turn.stage("synthesis")]
    return [str(outcome) for stage in stages.values() for outcome in stage.outcomes if outcome.status == "not checked"]


def _exchange(run: Run, turn: ThreadTurn) -> Exchange:
    def content(name: str) -> bytes:
        return (run.workspace / name).read_bytes() if files.walk(run.workspace, [name]) else b""

    critique = load_if_valid(run.workspace, turn.path("critique.json"), Critique)
    responses = load_if_valid(run.workspace, turn.path("responses.json"), Responses)
    answered = {response.finding: response for response in responses.responses} if responses else {}
    digest = load_if_valid(run.workspace, turn.path("digest.json"), Digest)
    evidence = load_if_valid(run.workspace, turn.evidence, Evidence)
    steps = [(i, end) for i, end in git_steps(run) if turn_of(run, i.stage) == turn and end and end.outcome == "done"]
    git = [end.detail for intent, end in steps if intent.action != "worktree"]
    if steps and (last := steps[-1][0]).action == "branch":
        git.append(f"It is not merged, since no person approved it. To take it: git merge {last.branch}")
    return Exchange(
        turn=turn,
        answer=content(turn.answer).decode("utf-8-sig", "replace"),
        approach=turn.approach(run),
        findings=[(finding, answered.get(finding.id)) for finding in (critique.findings if critique else ())],
        digest=digest,
        quotes=evidence.claims if evidence and digest else [],
        diff=diffs.readable(content(turn.diff)) if turn.is_patch(run) else "",
        tested=turn.tested(run),
        git=git or ["Nothing was merged."],
        doubts=[*_unchecked(run, turn), *(digest.notes if digest else ())],
    )
