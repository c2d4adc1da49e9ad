"""The `ask` command, which starts a thread or follows one up."""

from argparse import Namespace

from research_swarm.api import commands
from research_swarm.api.launch import Inputs
from research_swarm.api.preflight import require_git
from research_swarm.cli.drive import drive
from research_swarm.cli.finding import runs_dir
from research_swarm.cli.start import begin
from research_swarm.cli.text import plain
from research_swarm.contracts.errors import UserError
from research_swarm.project import Project
from research_swarm.store import run as runs
from research_swarm.store.files import as_text
from research_swarm.workflows import traits
from research_swarm.workflows.ask.formats import AskOptions
from research_swarm.workflows.ask.repository import Repository
from research_swarm.workflows.ask.thread import options_of


def ask(project: Project, arguments: Namespace) -> int:
    given = vars(arguments)
    if not arguments.request.strip():
        raise UserError('The request is empty. Say what you want, as in: ask "Compare SQLite and DuckDB".')
    if "thread" in given:
        return _follow_up(project, arguments)
    if "repo" in given and "no_model" in given:
        raise UserError("A change to --repo needs a model. Leave out --no-model, or give the folder with --source.")
    if "test_command" in given and "repo" not in given:
        raise UserError("--test-command is for a repository. Give one with --repo.")
    options = AskOptions(mode="digest" if "no_model" in given else "quick" if "quick" in given else "full")
    if "repo" in given:
        require_git()
        options.repo, options.test_command = _checkout(arguments), given.get("test_command")
    settings = {"workflow": "ask", "options": options.model_dump()}
    return begin(project, arguments, arguments.request, Inputs(sources=given.get("sources", ())), settings)


def _checkout(arguments: Namespace) -> str:
    return as_text(str(Repository.at(arguments.repo).checkout))


def _follow_up(project: Project, arguments: Namespace) -> int:
    given = vars(arguments)
    with runs.find(runs_dir(project, arguments), arguments.thread) as run:
        if traits(run.state.settings).follow_ups:
            _refuse_changes(options_of(run), arguments)
        commands.follow_up(
            run,
            arguments.request,
            quick="quick" in given,
            sources=given.get("sources", ()),
            notify=lambda text: None if "quiet" in given else print(plain(text), flush=True),
        )
        return drive(project, run, arguments)


def _refuse_changes(options: AskOptions, arguments: Namespace) -> None:
    given = vars(arguments)
    if "quick" in given and options.mode == "digest":
        raise UserError("This thread was started with --no-model, so --quick does not apply. Start a new thread.")
    changed = {
        "--run-id": "run_id" in given,
        "--no-model": "no_model" in given and options.mode != "digest",
        "--repo": "repo" in given and _checkout(arguments) != options.repo,
        "--test-command": given.get("test_command", options.test_command) != options.test_command,
    }
    if flag := next((flag for flag, differs in changed.items() if differs), None):
        raise UserError(f"{flag} is fixed when a thread starts. Leave it out, or start a new thread.")
