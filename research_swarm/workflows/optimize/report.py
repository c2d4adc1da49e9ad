"""The report of a search. Every number in it is a score in the journal, or a mean of such scores."""

import json

from markupsafe import Markup

from research_swarm.report import keep_delivered, page
from research_swarm.store import files
from research_swarm.store.run import Run
from research_swarm.workflows.optimize import summary
from research_swarm.workflows.optimize.places import report_of
from research_swarm.workflows.optimize.staircase import staircase
from research_swarm.workflows.optimize.state import BASELINE, SearchState, Trial

_TONES = {"confirmed": "good", "failed": "bad", "running": "unsure"}


def write(run: Run) -> None:
    """Writes `report.html` in the run's folder, with a copy in the experiment's, and the best's files."""
    keep_delivered(run)
    search = SearchState(run)
    summary.write_best(search)
    setup = search.setup
    parts = [
        page.Chapter("Result", _answer(search) + staircase(search), headed=False),
        page.Chapter("The winner", _winner(search)),
        page.Chapter("Fresh seeds", Markup().join(_test(search, t) for t in search.trials.values() if t.verdict)),
        page.Chapter("The board", _board(search)),
        page.Chapter("Every trial", _trials(search)),
    ]
    facts = [
        run.state.run_id,
        f"{search.finished} trials, {search.failed} failed",
        f"${run.state.cost_usd:.2f}",
        search.ended,
    ]
    title = f"{setup.name}: {setup.direction} {setup.primary_metric}"
    html = page.render(title, parts, facts=list(filter(None, facts)), notices=_notices(search))
    files.write(run.root / "report.html", html)
    run.record(["report.html"])
    if (shown := report_of(run)).parent != run.root:
        files.write(shown, html)


def _notices(search: SearchState) -> list[page.Notice]:
    setup, state, found = search.setup, search.run.state, []
    if state.status != "running":
        found.append(page.Notice(f"The search is {state.status}.", state.last_error or ""))
    if state.settings.no_sandbox:
        found.append(page.Notice("No sandbox.", "The last launch ran its trials unconfined."))
    if setup.editable and not setup.verifier and any(t.started.kind != "params" for t in search.trials.values()):
        text = "Edited code ran in the process that reports its score, and could have swayed it. Read the diff."
        found.append(page.Notice("No verifier.", text))
    if setup.editable and setup.private and (search.private_shared or not setup.verifier):
        found.append(
            page.Notice("Private files.", "The runner is given them, so a candidate could read them as it ran.")
        )
    return found


def _answer(search: SearchState) -> Markup:
    best, metric = search.best, search.setup.primary_metric
    if not best:
        headline, detail = "No execution gave a score.", ""
    elif best.number == BASELINE:
        headline, detail = f"No trial beats the baseline, whose {metric} is {_number(best.score)}.", ""
    else:
        word = "Confirmed" if best.verdict and best.verdict.confirmed else "Not confirmed"
        headline = f"{word}: {metric} {_number(best.reported)}, against the baseline's {_number(search.baseline)}."
        detail = best.verdict.reason if best.verdict else "It has not been run on fresh seeds, so it may be luck."
        if best.verdict and best.score != best.reported:
            detail += f" In the search, luck included, trial {best.number} scored {_number(best.score)}."
    detail = " ".join(filter(None, [summary.baseline_caution(search), summary.best_caution(search), detail]))
    if search.noise is not None:
        seeds = len(search.trials[BASELINE].scores)
        detail += f" The baseline's standard deviation over {seeds} seeds is {search.noise:.3g}."
    if search.setup.target is not None:
        detail += f" The target is {_number(search.setup.target)}."
    return Markup('<h2 class="answer">{}</h2><p>{}</p>').format(headline, detail.strip())


def _winner(search: SearchState) -> Markup:
    if not (best := search.best) or best.number == BASELINE:
        return Markup()
    started, baseline, run = best.started, search.trials[BASELINE].started, search.run
    parts = [Markup("<p>Trial {}, from {}. {}</p>").format(best.number, started.author, started.title)]
    if started.params:
        rows = [(k, json.dumps(v), json.dumps(baseline.params.get(k))) for k, v in started.params.items()]
        parts.append(page.table(["Parameter", "Winner", "Baseline"], rows))
    if started.code != baseline.code:
        parts.append(Markup("<pre>{}</pre>").format(run.snapshots.diff(baseline.snapshot, started.snapshot)))
    where = f"Its parameters and any edited files are in {summary.files_of(search, best).relative_to(run.root)}/"
    if artifacts := summary.artifacts_of(search, best):
        names = files.walk(run.workspace, [str(artifacts.relative_to(run.workspace))])
        for name in [name for name in names if name.lower().endswith(summary.IMAGES)][:4]:
            parts.append(Markup('<div class="figure">{}</div>').format(page.image(run.workspace, name, "The winner")))
        last = [one for one in best.runs if one.score is not None and one.receipts][-1]
        where += (
            f", and the artifacts of its last execution (seed {last.seed}, which scored {last.score:.6g})"
            f" in {artifacts.relative_to(run.root)}/"
        )
    parts.append(Markup('<p class="caption">{}, in the run\'s folder.</p>').format(where))
    return Markup().join(parts)


def _test(search: SearchState, trial: Trial) -> Markup:
    assert trial.test and trial.verdict
    ours, theirs = ({run.seed: run for run in one.runs} for one in (trial, search.trials[BASELINE]))
    rows = [
        [seed, *(run.error or _number(run.score) for run in (ours[seed], theirs[seed])), " ".join(ours[seed].receipts)]
        for seed in trial.test.seeds
        if seed in ours and seed in theirs
    ]
    heading = Markup("<h3>Trial {}</h3><p>{} {}</p>").format(trial.number, trial.test.reason, trial.verdict.reason)
    held_out = [
        [f"{ours.seed}, held-out", *(run.error or _number(run.score) for run in (ours, theirs)), ours.receipts[0]]
        for ours in trial.held_out
        for theirs in search.trials[BASELINE].held_out
        if ours.seed == theirs.seed
    ]
    return heading + page.table(["Seed", f"Trial {trial.number}", "Baseline", "Receipts"], [*rows, *held_out])


def _board(search: SearchState) -> Markup:
    rows: list[tuple[int, str, str, str]] = [(n.seq, n.author, n.text, n.kind) for n in search.notes]
    for number, idea in search.ideas.items():
        text = f"{idea.text} {json.dumps(idea.params) if idea.params else ''}"
        rows.append((number, idea.author, text, search.outcome_of(idea)))
    return page.table(["No.", "From", "Message", "Outcome"], sorted(rows)) if rows else Markup()


def _trials(search: SearchState) -> Markup:
    rows = []
    for trial in search.trials.values():
        started, status = trial.started, "unfinished" if trial.status == "running" else trial.status
        params = ", ".join(f"{k} {v:.5g}" if isinstance(v, float) else f"{k} {v}" for k, v in started.params.items())
        receipts = " ".join(trial.runs[0].receipts) if trial.runs else ""
        error = trial.error or next((run.error for run in trial.runs if run.error), None) or ""
        score = Markup("{}<small>{}</small>").format(_number(trial.reported), trial.basis)
        rows.append([
            Markup('<span id="trial-{0}">{0}</span>').format(trial.number),
            "" if trial.number == BASELINE else started.parent,
            Markup('<span class="badge {}">{}</span>').format(_TONES.get(trial.status, ""), status),
            "" if trial.reported is None else score,
            Markup("{} {}<small>{}</small>").format(started.title, params, error),
            Markup("<small>{}</small>").format(receipts),
        ])  # fmt: skip
    return page.table(["Trial", "From", "Status", "Score", "What was tried", "Receipts"], rows)


def _number(value: float | None) -> str:
    return "none" if value is None else f"{value:.7g}"
