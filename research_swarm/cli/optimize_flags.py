"""The commands under `optimize`, and their flags."""

import argparse
from argparse import ArgumentParser
from collections.abc import Callable
from typing import Any

from research_swarm.cli import flags
from research_swarm.cli.flags import command
from research_swarm.store.files import user_path


def add_optimize(commands: Any) -> None:
    summary = "search for a better score on an experiment"
    actions = commands.add_parser("optimize", help=summary, description=summary).add_subparsers(
        required=True, metavar="ACTION"
    )

    def action(name: str, handler: str, summary: str) -> ArgumentParser:
        parser = command(actions, name, handler, summary)
        which = parser.add_argument
        which("--experiment", metavar="NAME", help="a folder in experiments/ (default: matmul)")
        which("--experiment-root", type=user_path, metavar="DIR", help="the experiment's folder, wherever it is")
        return parser

    _add_launch(action("launch", "optimize:launch", "start a search, or go on with it"))
    status = action("status", "search_status:status", "show the search: its trials, its baseline and its best")
    status.add_argument("--json", action="store_true", help="print JSON")
    clean = action("clean", "optimize:clean", "stop the experiment's searches and remove them; a preview without --yes")
    clean.add_argument("--yes", action="store_true", help="do it")
    clean.add_argument("--keep-worktrees", action="store_true", help="leave the agents' worktrees")

    idea = action("idea", "search_status:idea", "put an idea ahead of all others")
    idea.add_argument("text", nargs="?", default="", metavar="TEXT", help="in words, for the agents")
    idea.add_argument("--set", action="append", metavar="NAME=VALUE", help="a parameter to try")
    idea.add_argument("--parent", type=int, metavar="TRIAL", help="the trial to build on (default: the best)")
    halt = action("halt", "search_status:halt", "end the work on a trial and on all that descend from it")
    halt.add_argument("trial", type=int, metavar="TRIAL", help="its number")


def _add_launch(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--fresh", action="store_true", help="start a new search; the earlier one is kept until clean")
    add("--proposer", choices=("optuna", "agents"), help="default: agents if there is a key and files to edit")
    add("--keep-worktrees", action="store_true", help="leave the agents' worktrees when the launch ends")
    add("--no-apply-scale", dest="one_of_each", action="store_true", help="at most one agent of each role")
    add("--no-frontend", action="store_true", help="do not serve the browser page")
    add("--port", type=int, metavar="N", help="of that page (default: 5176, or a free one)")
    add("--host", choices=("127.0.0.1", "localhost"), help="of that page, which is never served to other machines")

    add = parser.add_argument_group("when it ends (with none of these, after 100 steps)").add_argument
    add("--max-trials", type=_at_least(0, int), metavar="N", help="trials over all launches")
    add("--max-steps", type=_at_least(0, int), metavar="N", help="trials in this launch")
    add("--completion-max-seconds", dest="max_seconds", type=_at_least(0, float), metavar="S", help="over all launches")
    add(
        "--completion-plateau-steps",
        dest="plateau_steps",
        type=_at_least(1, int),
        metavar="N",
        help="without a new best",
    )
    add(
        "--completion-stop-on-target",
        dest="stop_on_target",
        action="store_true",
        help="once a score reaches the target",
    )

    add = parser.add_argument_group("how it goes").add_argument
    add("--jobs", type=int, metavar="N", help="trials and agents at a time (default: 1)")
    add("--budget", type=float, metavar="USD", help="for the agents, over all launches")
    add("--model", help="one model for every role")
    add("--timeout", type=float, metavar="S", help="how long the model may stay silent")
    add("--model-wait", type=float, metavar="S", help="how long an overload or a rate limit is waited out")
    add("--bash", choices=("ask", "sandbox", "deny"), help="the agents' commands (default: sandbox)")
    add("--network", action="store_true", help="give trials and commands the network")
    add("--no-sandbox", action="store_true", help="execute trials unconfined")
    flags.add_cluster(add)
    add("--quiet", action="store_true", help="print only a closing JSON object")

    add = parser.add_argument_group("for an experiment with no workflow.json").add_argument
    add("--command", help="a shell command that prints the metric, with {NAME} for each parameter and {seed}")
    add("--param", action="append", metavar="NAME=VALUES", help="LOW:HIGH[:log] or A,B,C, then perhaps @BASELINE")
    add("--editable", action="append", metavar="FILE", help="a file that agents may change")
    add("--held-out", metavar="COMMAND", help="a second command, which only the confirmation runs")
    add("--from-run", metavar="RUN", help="make the experiment from this delivered run")
    add("--metric", metavar="NAME", help="the name of the score")
    add("--direction", type=str.lower, choices=("minimize", "maximize"), help="which way is better")
    flags.add_runs_dir(parser)


def _at_least(least: int, kind: Callable[[str], float]) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not least <= (value := kind(text)) < float("inf"):
            raise argparse.ArgumentTypeError(f"it must be {least} or more")
        return value

    return number
