"""A defect that the experimenter hands in counts once its command fails for the engine too."""

from collections.abc import Iterator

from research_swarm.checks.handed_in import earlier, trace_of
from research_swarm.contracts.handins import EXPERIMENTS, Experiments
from research_swarm.contracts.outcome import Outcome
from research_swarm.engine.context import Context
from research_swarm.lab.execution import Job, try_out
from research_swarm.lab.seeds import TRIAL_SEED


def defect(context: Context) -> Iterator[Outcome]:
    if not (reported := context.load(EXPERIMENTS, Experiments).defect):
        return
    job = Job("defect", reported.command, TRIAL_SEED, 60 if context.quick else None, trace_of(context).build_command)
    done = try_out(context.lab, context.workspace, job).finished
    if done.ok:
        message = "Its command exits with 0 for the engine. Make it fail because of the bug, or remove `defect`."
        yield Outcome.failed(message, "defect")
    elif done.exit_code in (126, 127) or "can't open file" in done.stderr:
        message = f"Its command could not start, which shows no bug. Keep its script in experiments/. {done.explain()}"
        yield Outcome.failed(message, "defect")
    else:
        fix = f"{reported.text}\nShown by `{reported.command}`: {done.explain(1000)}"
        yield Outcome.passed("Its command fails for the engine too.", "defect", fix=fix)


def confirmed_defect(context: Context) -> list[str]:
    """What the coder must mend, if a defect was confirmed."""
    return [str(outcome.data["fix"]) for outcome in earlier(context, "defect", "passed")]


def returns_to_code(context: Context) -> bool:
    """Whether a confirmed defect will send the run back, so that measuring now would be wasted."""
    returns = sum(stage.returns for stage in context.run.state.stages.values() if "code" in stage.writes)
    return bool(confirmed_defect(context)) and returns < context.settings.rework_rounds


def refuse(context: Context, message: str, subject: str) -> Outcome:
    """A failure, unless a confirmed defect may be its cause: the experimenter cannot mend that."""
    if confirmed_defect(context):
        return Outcome.not_checked(f"A defect in the code is open. {message}", subject)
    return Outcome.failed(message, subject)
