"""What the engine does with a hand-in: the cheap checks, the stage's actions, then its other checks."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial

from research_swarm.checks.required_files import required_files
from research_swarm.contracts.errors import Interrupted, NotChecked, Paused, Refusal
from research_swarm.contracts.outcome import Outcome
from research_swarm.contracts.results import Results
from research_swarm.contracts.workflow import Action, Check, Stage
from research_swarm.engine.context import Context
from research_swarm.lab.results import record_results

_SPARED = "The rest is done once the failures above are mended."


def run_checks(stage: Stage, context: Context) -> list[Outcome]:
    """A hand-in that lacks a file or fails a precheck goes no further. An agent that tries gets all that can run."""
    context.outcomes, context.records = [], {}
    with ExitStack() as context.cleanup:
        _run_all(stage, context)
    if not context.quick:
        _mark_results(context)
    return context.outcomes


def _run_all(stage: Stage, context: Context) -> None:
    context.outcomes += _run(partial(required_files, stage), context, set())
    lacking = {outcome.message for outcome in context.outcomes if outcome.status == "failed"}
    for check in stage.prechecks if context.quick or not lacking else ():
        context.outcomes += _run(check, context, lacking)
    if _failed(context.outcomes) and not context.quick:
        context.outcomes.append(Outcome.not_checked(_SPARED))
        return
    for action in stage.actions:
        context.outcomes += (refusals := _run(partial(_act, action), context, lacking))
        if _failed(refusals) and not context.quick:
            break
    for check in stage.checks:
        context.outcomes += _run(check, context, lacking)


def _mark_results(context: Context) -> None:
    """Results say what the checks refused. Those of an earlier hand-in do not stand for this one."""
    if context.stage in context.run.state.measurements:
        found = (
            context.record(Results) if Results in context.records else Results(experiments_executed=False, exit_code=0)
        )
        problems = [str(outcome) for outcome in context.outcomes if outcome.status == "failed"]
        record_results(context.run, context.stage, found.model_copy(update={"problems": problems}))


def _act(action: Action, context: Context) -> list[Outcome]:
    if (record := action(context)) is not None:
        context.records[type(record)] = record
    return []


def _run(check: Check, context: Context, lacking: set[str]) -> list[Outcome]:
    """`lacking` holds the refusals of required files, which a check that reads such a file would only repeat."""
    context.last_read, name = "", _name(check)

    def outcomes() -> Iterator[Outcome]:
        try:
            found = check(context)
            yield from [found] if isinstance(found, Outcome) else found
        except Refusal as refusal:
            yield Outcome.not_checked(_SPARED) if str(refusal) in lacking else Outcome.failed(str(refusal))
        except NotChecked as reason:
            yield Outcome.not_checked(_SPARED if _failed(context.outcomes) else str(reason))
        except Exception as error:
            if not lacking or isinstance(error, Interrupted | Paused):
                raise
            yield Outcome.not_checked(_SPARED)  # a check may take its stage's files for granted

    def labelled(outcome: Outcome) -> Outcome:
        place = {"file": context.last_read} if context.quick else {}  # tells an agent its own outcomes from others'
        return outcome.model_copy(update={"check": outcome.check or name, "data": place | outcome.data})

    return [labelled(outcome) for outcome in outcomes()]


def _name(function: Callable[..., object]) -> str:
    """A label for people. Nothing finds a result by it."""
    if isinstance(function, partial):
        return _name(function.args[0] if function.func is _act else function.func)
    return getattr(function, "__name__", type(function).__name__)


def _failed(outcomes: Iterable[Outcome]) -> bool:
    return any(outcome.status == "failed" for outcome in outcomes)
