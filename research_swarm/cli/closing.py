"""The panel that ends a run's output, and what to do next."""

import shlex

from rich.console import Group, RenderableType
from rich.text import Text

from research_swarm.api.result import Result
from research_swarm.cli.sections import framed, render
from research_swarm.cli.text import duration, plain, program, short
from research_swarm.cli.view import make_console
from research_swarm.contracts.handins import TRACE
from research_swarm.report import PAPER_PDF
from research_swarm.store.run import Run

_HEADLINES = {
    0: ("Delivered", "green"),
    1: ("Failed", "red"),
    3: ("Paused", "yellow"),
    4: ("Delivered, with reservations", "yellow"),
    130: ("Interrupted", "yellow"),
}


def closing_panel(run: Run, result: Result) -> RenderableType:
    from research_swarm.workflows.reproduce.results_gate import verdict_table

    state, (headline, colour) = run.state, _HEADLINES[result.exit_code]
    parts: list[RenderableType] = [Text(plain(error)) for error in result.errors]
    if result.results:
        parts += [*render(verdict_table(run)), Text()]
    scripted = " (as if; the model is scripted)" if state.settings.scripted else ""
    facts = {"Duration": duration(state.seconds), "Cost": f"${state.cost_usd:.2f}{scripted}"}
    parts += [Text.assemble((f"{name:<10}", "dim"), value) for name, value in facts.items()]
    places = {"Report": short(run.root / "report.html")} if result.status == "completed" else {}
    if places and (run.workspace / PAPER_PDF).is_file():
        places["Paper"] = short(run.workspace / PAPER_PDF)
    if places and (run.workspace / TRACE).is_file():
        places["Code"] = short(run.workspace / "code")
    places |= {"Run": short(run.root)}
    parts += [Text.assemble((f"{name:<10}", "dim"), plain(value)) for name, value in places.items()]
    parts += [Text.assemble(("Next      ", "dim"), plain(step)) for step in next_steps(run, result.status)]
    return framed(headline, Group(*parts), colour, make_console())


def next_steps(run: Run, status: str) -> list[str]:
    where, gate = shlex.quote(short(run.root)), run.state.gate()
    if status == "completed":
        return [f"{program()} verify {where}"]
    if gate:
        override = " --override" if run.state.stages[gate.stage].problems else ""
        steps = [f"approve {where}{override}", f'revise {where} --feedback "..."']
        return [f"{program()} {step}" for step in steps] + (
            [] if run.has_owner else [f"then {program()} resume {where}"]
        )
    return [] if run.has_owner else [f"{program()} resume {where}"]
