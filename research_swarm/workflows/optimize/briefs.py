"""What the agents of a search are told. Each turn starts afresh, so this and the board are all that they know."""

import json
from collections.abc import Iterable

from research_swarm.contracts.errors import Refusal
from research_swarm.lab import receipts
from research_swarm.workflows.optimize.foreign import OPENEVOLVE_RUNNER
from research_swarm.workflows.optimize.state import BASELINE, SearchState, Trial

_BEST, _LATEST, _POSTS = 8, 12, 25
_DIFF_CHARACTERS = 12_000


def brief(search: SearchState, task: str) -> str:
    with search.run.journal.reading() as state:
        said = [f"- {note.text}" for note in state.notes]
        parts = {"The experiment": _experiment(search), "What the user has said": said, "Trials": _trials(search)}
        parts |= {"The board": _board(search), "Your task": [task]}
        sections = (f"## {title}\n" + "\n".join(lines) for title, lines in parts.items() if lines)
        return "\n\n".join(["Stage: search", f"## Objective\n{state.objective}", *sections])


def describe(search: SearchState, trial: Trial) -> str:
    """One trial in full. Where files are private, its output is withheld, since a candidate could print them."""
    lines, run = [_line(search, trial)], search.run
    old, new = search.trials[trial.started.parent].started.snapshot, trial.started.snapshot
    if old != new:
        lines.append(f"Its change:\n{run.snapshots.diff(old, new, limit=_DIFF_CHARACTERS)}")
    if trial.runs and not search.setup.private:
        for who, name in zip(("runner", "verifier"), trial.runs[0].receipts, strict=False):
            try:
                output = receipts.load_result(run, name).log_ends()
            except Refusal as refusal:
                output = str(refusal)
            lines.append(f"The end of the {who}'s output:\n{output}")
    return "\n".join(lines)


def _experiment(search: SearchState) -> list[str]:
    setup, noise = search.setup, search.noise
    spread = "does not vary with the seed" if not noise else f"has a standard deviation of {noise:.3g} over seeds"
    space = {name: values.model_dump(exclude_defaults=True) for name, values in setup.space.items()}
    runner = setup.runner.command if setup.runner else f"`{setup.command}`"
    runner = "evaluate(path) in evaluator.py" if runner == OPENEVOLVE_RUNNER.name else runner
    lines = [
        f"{setup.direction.capitalize()} {setup.primary_metric}.",
        "The baseline fails."
        if search.baseline is None
        else f"The baseline scores {search.baseline:.10g}, and {spread}.",
        "" if setup.target is None else f"The target is {setup.target:.10g}.",
        f"The runner is {runner.removeprefix(search.prepared.folder + '/')}, with {setup.timeout_s:g} s.",
        f"Editable: {', '.join(setup.editable)}" if setup.editable else "No file is editable, so ideas are parameters.",
        f"Parameters: {json.dumps(space)}" if space else "It declares no parameters, so ideas are changes to the code.",
        "Some files are private, so you see neither them nor a trial's output." if setup.private else "",
    ]
    return list(filter(None, lines))


def _trials(search: SearchState) -> list[str]:
    trials = list(search.trials.values())
    best = sorted((t for t in trials if t.reported is not None), key=lambda t: -search.setup.gain(t.reported or 0, 0))
    shown = dict.fromkeys(trial.number for trial in (*best[:_BEST], *trials[-_LATEST:], trials[BASELINE]))
    return ["The best first, then the latest.", *(f"- {_line(search, search.trials[number])}" for number in shown)]


def _line(search: SearchState, trial: Trial) -> str:
    started, error = trial.started, trial.error or ""
    # Past the colon come the runner's own words.
    result = f"failed, {error.partition(':')[0] if search.setup.private else error}" if error else trial.status
    score = "" if trial.reported is None else f", score {trial.reported:.10g} ({trial.basis})"
    params = json.dumps(started.params) if started.params else ""
    return f"Trial {trial.number} (from {started.parent}): {result}{score}. {started.title} {params}".strip()


def _board(search: SearchState) -> list[str]:
    insights = [note for note in search.notes if note.kind == "insight"][-1:]
    notes = [note for note in search.notes if note.kind == "note"][-_POSTS:]
    ideas: Iterable[str] = (
        f"- Idea from {idea.author} ({search.outcome_of(idea)}): {idea.text[:400]} {idea.params or ''}"
        for idea in list(search.ideas.values())[-_POSTS:]
    )
    return [
        *(f"What has been learnt:\n{note.text}\n" for note in insights),
        *(f"- Note from {note.author}: {note.text}" for note in notes),
        *ideas,
    ]
