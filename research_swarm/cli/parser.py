"""Every command and its flags."""

import argparse
import re
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from difflib import get_close_matches
from itertools import takewhile
from typing import Any, NoReturn

from research_swarm.cli import flags
from research_swarm.cli.flags import command
from research_swarm.cli.optimize_flags import add_optimize
from research_swarm.cli.text import program
from research_swarm.contracts.errors import UserError
from research_swarm.store.files import user_path
from research_swarm.workflows import BUILT_IN

_EXITS = """exit codes: 0 delivered or done; 1 failed, or verify found a difference; 2 bad input or set-up;
3 paused; 4 delivered with open findings or overruled checks; 130 interrupted"""


class _Parser(ArgumentParser):
    _given: Sequence[str] = ()

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        self._given = sys.argv[1:] if args is None else args
        return super().parse_known_args(args, namespace)

    def error(self, message: str) -> NoReturn:
        """As any other bad input, so that --quiet still prints its closing object."""
        # argparse passes over an unknown flag, and then takes its value for the command.
        if "invalid choice" in message and message.startswith(("argument COMMAND", "argument ACTION")):
            before = takewhile(lambda word: f"invalid choice: {word!r}" not in message, self._given)
            flags = (word.partition("=")[0] for word in before if re.match(r"--?[a-zA-Z][\w-]*(=|$)", word))
            if unknown := next((flag for flag in flags if flag not in self._option_string_actions), None):
                close = get_close_matches(unknown, self._option_string_actions, 1, 0.8)
                message = f"there is no flag {unknown}" + "".join(f" (is it {flag}?)" for flag in close)
        raise UserError(f"{self.prog}: {message}. See {self.prog} --help.")


def build_parser(prog: str | None = None, kind: type[ArgumentParser] = _Parser) -> ArgumentParser:
    prog = prog or program()
    parser = kind(
        prog,
        usage=f"{prog} [--objective TEXT] [options]\n       {prog} COMMAND ...",
        description="From papers and an objective to working code, measured results and a report.",
        epilog=_EXITS,
        allow_abbrev=False,
        argument_default=argparse.SUPPRESS,
    )
    parser.set_defaults(handler="start:start")
    _add_start(parser)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", prog=prog)
    _add_ask(commands)
    add_optimize(commands)
    _add_steering(commands)
    _add_looking(commands)
    _add_across_runs(commands)
    _add_setting_up(commands)
    return parser


def _add_start(parser: ArgumentParser) -> None:
    objective = parser.add_mutually_exclusive_group()
    objective.add_argument("--objective", "--goal", metavar="TEXT", help="what you want; asked for if missing")
    objective.add_argument(
        "--objective-file", "--goal-file", type=user_path, metavar="FILE", help="the same, from a file"
    )
    add = parser.add_argument
    add("--papers", nargs="+", action="extend", metavar="ID|URL|PATH", help="in place of the newest input/week_N")
    flags.add_weeks(parser)
    add("--data", type=user_path, metavar="PATH", help="a file or folder for the experiments; copied up to 256 MB")
    add("--code", metavar="PATH|GIT-URL", help="a repository to start code/ from and to audit; it is only read")
    add("--from", dest="from_run", metavar="RUN", help="start on this run's papers, code, seeds and receipts")
    add("--workflow", choices=[name for name, own in BUILT_IN.items() if not own.command], help="default: reproduce")
    flags.add_sources(parser)
    add("--require", action="append", metavar="PATH", help="a further file, under the workspace, to be delivered")
    add("--run-id", metavar="ID", help="the name of the run's folder")
    add("--resume-run", metavar="RUN", help="the same as resume RUN")
    flags.add_runs_dir(parser)
    flags.add_project(parser)
    flags.add_driving(parser)


def _add_ask(commands: Any) -> None:
    ask = command(commands, "ask", "ask:ask", "turn any request into one deliverable, with its evidence")
    ask.add_argument("request", help="what you want, or with --thread your follow-up")
    ask.add_argument("--thread", metavar="RUN", help="continue this run, in its workspace and with its memory")
    depth = ask.add_mutually_exclusive_group()
    depth.add_argument("--quick", action="store_true", help="a single pass, with no plan and no critique")
    depth.add_argument("--no-model", action="store_true", help="only a ranked digest of quotes; needs no key")
    flags.add_sources(ask)
    ask.add_argument(
        "--repo", type=user_path, metavar="PATH", help="change this Git repository, in a worktree of its own"
    )
    ask.add_argument("--test-command", metavar="COMMAND", help="with --repo, what runs its tests")
    ask.add_argument("--run-id", metavar="ID", help="the name of the run's folder")
    flags.add_runs_dir(ask)
    flags.add_driving(ask)


def _add_steering(commands: Any) -> None:
    resume = command(commands, "resume", "start:resume", "go on with a run, with its own settings")
    flags.add_run(resume)
    flags.add_moved_data(resume)
    flags.add_driving(resume)

    approve = command(commands, "approve", "steer:approve", "approve the stage at the gate")
    flags.add_run(approve)
    approve.add_argument("--override", action="store_true", help="even if its checks fail; the report will say so")

    revise = command(commands, "revise", "steer:revise", "send a stage, or a delivered run, back with feedback")
    flags.add_run(revise)
    revise.add_argument("--feedback", required=True, metavar="TEXT", help="what should change")
    revise.add_argument("--stage", help="default: the one at the gate; once delivered, code (07_writing in research)")

    answer = command(commands, "answer", "steer:answer", "answer a detached run's question")
    flags.add_run(answer)
    answer.add_argument("--question", required=True, type=int, metavar="N", help="its number, as status shows it")
    reply = answer.add_mutually_exclusive_group(required=True)
    reply.add_argument("--allow", choices=("yes", "stage", "no"), help="for a command or a path")
    reply.add_argument("--text", help="for a question of the Director's")

    rollback = command(commands, "rollback", "steer:rollback", "restore an approved stage; later ones go stale")
    flags.add_run(rollback)
    rollback.add_argument("--to", required=True, metavar="STAGE", help="the stage whose snapshot is restored")

    flags.add_run(command(commands, "stop", "steer:stop", "interrupt a run, as Ctrl-C would"))


def _add_looking(commands: Any) -> None:
    status = command(commands, "status", "status:status", "show a run; without RUN, list the recent runs too")
    flags.add_run(status)
    status.add_argument("--json", action="store_true", help="print the run's manifest")
    status.add_argument("--wait", type=float, metavar="S", help="first wait up to S seconds for it to stop or to ask")

    logs = command(commands, "logs", "logs:logs", "print each job's state, the end of its log and its latest row")
    flags.add_run(logs)
    logs.add_argument("--follow", "-f", action="store_true", help="go on while the run or its jobs are at work")

    room = command(commands, "room", "room:room", "watch and steer every run in one browser page")
    room.add_argument("--port", type=int, metavar="N", help="default: 5176, or a free one if that is taken")
    room.add_argument("--no-browser", action="store_true", help="only print the address")
    flags.add_runs_dir(room)

    verify = command(commands, "verify", "verify:verify", "check a run's hashes and numbers, with no model")
    flags.add_run(verify)
    flags.add_moved_data(verify)
    verify.add_argument("--rerun", action="store_true", help="execute the recorded jobs again")
    verify.add_argument("--experiment", action="append", metavar="NAME", help="with --rerun, only this one's jobs")
    verify.add_argument("--sample", type=int, metavar="N", help="with --rerun, only so many jobs, drawn at random")
    verify.add_argument("--no-sandbox", action="store_true", help="with --rerun, execute the run's code unconfined")

    papers = command(commands, "papers", "papers:papers", "read papers into text, images and anchors, with no model")
    papers.add_argument("papers", nargs="*", default=[], metavar="ID|URL|PATH", help="default: the newest week")
    flags.add_weeks(papers)
    flags.add_runs_dir(papers)
    papers.add_argument("--dry-run", action="store_true", help="only list what would be taken")
    papers.add_argument("--json", action="store_true", help="print JSON")


def _add_across_runs(commands: Any) -> None:
    export = command(commands, "export", "export:export", "write a run as a Git repository that needs nothing of ours")
    export.add_argument("run", metavar="RUN", help="an id, a path or latest")
    export.add_argument("folder", type=user_path, metavar="DIR", help="a new or empty folder")
    export.add_argument("--mlflow", metavar="URI", help="also send the jobs to this MLflow tracking store")
    flags.add_runs_dir(export)

    compare = command(commands, "compare", "compare:compare", "show what differs in verdicts, values, plan and code")
    compare.add_argument("old", metavar="RUN", help="an id, a path or latest")
    compare.add_argument("new", metavar="RUN", help="the run to set beside it")
    compare.add_argument("--json", action="store_true", help="print JSON")
    flags.add_runs_dir(compare)

    recall = command(commands, "recall", "recall:recall", "search earlier runs' papers, verdicts and findings")
    recall.add_argument("text", nargs="+", metavar="TEXT", help="a few words")
    recall.add_argument("--limit", type=int, metavar="N", help="how many hits to show (default: 20)")
    recall.add_argument("--json", action="store_true", help="print JSON")
    flags.add_runs_dir(recall)


def _add_setting_up(commands: Any) -> None:
    demo = command(commands, "demo", "demo:demo", "a whole run on a scripted model, with no key and no network")
    demo.add_argument("--workflow", choices=("reproduce", "research"), help="default: reproduce")
    demo.add_argument("--run-id", metavar="ID", help="the name of the run's folder")
    flags.add_runs_dir(demo)
    flags.add_driving(demo)

    doctor = command(commands, "doctor", "doctor:doctor", "check the controllers, sandbox, git, input and skills")
    flags.add_weeks(doctor)
    flags.add_controller(doctor.add_argument)

    skills = commands.add_parser("skills", help="list or export the skills").add_subparsers(
        required=True, metavar="ACTION"
    )
    command(skills, "list", "project:list_skills", "show who holds which skill")
    export = command(skills, "export", "project:export", "write standard skill folders and a JSON index")
    export.add_argument("folder", type=user_path, metavar="DIR", help="where to write them")

    init = command(commands, "init", "project:init", "lay out an editable project, overwriting nothing")
    init.add_argument("folder", type=user_path, metavar="DIR", help="the new project's folder")
