"""`compare`: what differs between two studies, in verdicts, values, plan and code."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import TypeVar

from research_swarm.checks.handed_in import plan_of
from research_swarm.checks.view import StageView
from research_swarm.contracts.errors import Refusal, UserError
from research_swarm.contracts.outcome import Section
from research_swarm.contracts.points import label, named
from research_swarm.contracts.results import Metric
from research_swarm.lab.copies import SOURCES
from research_swarm.lab.outputs import rows_of
from research_swarm.lab.receipts import load_result
from research_swarm.lab.statistics import summarize
from research_swarm.report import verdicts
from research_swarm.report.numbers import number
from research_swarm.report.sources import Sources
from research_swarm.store import files
from research_swarm.store.run import Run
from research_swarm.store.scratch import scratch
from research_swarm.store.snapshots import Snapshots
from research_swarm.workflows import traits

MAX_ROWS = 200
_Found = TypeVar("_Found")
_Pair = tuple[Run, Run]


def compare(old: Run, new: Run) -> list[Section]:
    """It only reads. A section without a difference says so."""
    for run in (old, new):
        if not (own := traits(run.state.settings)).is_study:
            raise UserError(f"compare takes two studies, and {run.root.name} was made by `{own.command}`.")
    pair = old, new
    return [
        _texts("Verdicts", pair, _verdicts),
        _values(pair),
        _texts("Plan", pair, _plan),
        _texts("Inputs", pair, _inputs),
        _diff("Code and experiments", pair, SOURCES),
    ]


def _differing(pair: _Pair, read: Callable[[Run], Mapping[str, _Found]]) -> tuple[dict[str, list[_Found | None]], int]:
    """Each entry that differs, with its two sides, and the number of all."""
    old, new = map(read, pair)
    names = {**old, **new}
    return {name: [old.get(name), new.get(name)] for name in names if old.get(name) != new.get(name)}, len(names)


def _table(title: str, pair: _Pair, rows: list[list[str]], differing: int, total: int, *more: str) -> Section:
    text = f"{differing:,} of {total:,} differ." if differing else "No difference." if total else "Neither has any."
    text += f" {MAX_ROWS} are shown." * (differing > MAX_ROWS)
    return Section(title=title, text=text, columns=["What", *(run.root.name for run in pair), *more], rows=rows)


def _texts(title: str, pair: _Pair, read: Callable[[Run], Mapping[str, str]]) -> Section:
    found, total = _differing(pair, read)
    rows = [[name, *(side or "none" for side in sides)] for name, sides in found.items()]
    return _table(title, pair, rows[:MAX_ROWS], len(rows), total)


def _verdicts(run: Run) -> dict[str, str]:
    """Each with its test, since two plans may give one id to different hypotheses."""
    sources, found = Sources.of(run), {}
    for row in verdicts.rows(sources.run_values.plan, run.state, sources):
        cells = f" ({row.measured})" if row.cells else ""
        found[row.hypothesis.id] = f"{row.qualified}{cells}"
        found[f"{row.hypothesis.id} holds if"] = row.criterion
    return found


def _plan(run: Run) -> dict[str, str]:
    found = {"objective": run.state.objective}
    if plan := plan_of(StageView(run=run, stage="")):
        for entry in (one.model_dump(exclude_defaults=True) for one in (*plan.hypotheses, *plan.requirements)):
            found |= {f"{entry['id']} {name}": label(value) for name, value in entry.items() if name != "id"}
        found |= {f"choice {choice.name}": label(choice.chosen) for choice in plan.choices}
        found |= {name: label(value) for name in ("seeds", "max_seeds") if (value := getattr(plan, name))}
    return found


def _inputs(run: Run) -> dict[str, str]:
    """What may explain a difference that the code does not."""
    found = {f"paper {key}": paper.title for key, paper in Sources.of(run).papers.items()}
    found |= {name: f"SHA-256 {sha[:12]}" for name, sha in run.state.files.items() if name.startswith("data/")}
    if (results := run.state.results) and results.receipts:
        found["seeds drawn"] = ", ".join(map(str, results.seeds))
        packages = load_result(run, results.receipts[0]).receipt.packages
        found |= {f"package {name}": version for name, version in packages.items()}
    return found


def _values(pair: _Pair) -> Section:
    """Those that both runs have come first, the largest relative change at the top."""

    def change(name: str) -> float:
        old, new = (sum(filter(None, side)) / len(side) if side else None for side in found[name])
        return -1 if old is None or new is None else abs(new - old) / (max(abs(old), abs(new)) or 1)

    found, total = _differing(pair, _series)
    rows = []
    for name in sorted(found, key=change, reverse=True)[:MAX_ROWS]:
        sides = [summarize(side) if side else None for side in found[name]]
        rows.append([name, *(verdicts.with_interval(side) if side else "none" for side in sides), _change(*sides)])
    return _table("Values, with 95% intervals", pair, rows, len(found), total, "Change")


def _change(old: Metric | None, new: Metric | None) -> str:
    if not (old and new) or old.mean is None or new.mean is None:
        return ""
    text = f"{'+' * (new.mean > old.mean)}{number(new.mean - old.mean)}"
    if old.low is None or old.high is None or new.low is None or new.high is None:
        return text
    return f"{text}, intervals {'overlap' if old.low <= new.high and new.low <= old.high else 'apart'}"


def _series(run: Run) -> dict[str, list[float | None]]:
    """Each metric at each point, over seeds. An experiment is named only where two write the same."""
    found: dict[str, dict[str, list[float | None]]] = defaultdict(lambda: defaultdict(list))
    try:
        for name, experiment, value in _each_value(run):
            found[name][experiment].append(value)
    except Refusal as refusal:
        raise UserError(f"The run {run.root.name} is damaged: {refusal}") from None
    return {
        name + f" in {experiment}" * (len(own) > 1): values
        for name, own in found.items()
        for experiment, values in own.items()
    }


def _each_value(run: Run) -> Iterator[tuple[str, str, float | None]]:
    for job in (load_result(run, name) for name in (run.state.results.receipts if run.state.results else ())):
        receipt = job.receipt
        # The plan's choices are compared with the plan, so that a value is still found under another reading.
        passed_over = {*receipt.choices, "seed"} - {receipt.varied}
        for point, metrics in rows_of(job):
            at = {name: point[name] for name in sorted(point.keys() - passed_over)}
            for name, value in metrics.items():
                yield f"{named(name, at)} ({receipt.kind(name)})".removesuffix(" (planned)"), receipt.experiment, value


def _diff(title: str, pair: _Pair, paths: tuple[str, ...]) -> Section:
    with scratch() as folder:
        stores = [Snapshots(folder / "both.git", run.workspace) for run in pair]
        old, new = (store.take(paths, "To compare") for store in stores)
        return Section(title=title, kind="diff", text=files.as_text(stores[0].diff(old, new)))
