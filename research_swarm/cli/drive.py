"""Drives a run from a terminal: its signals, its view, and how the command ends."""

import json
import signal
import sys
import time
from argparse import Namespace
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import anyio
from rich.console import RenderableType

from research_swarm.api import commands, launch
from research_swarm.api.result import Result, result_of
from research_swarm.cli import flags
from research_swarm.cli.closing import closing_panel
from research_swarm.cli.keyboard import Keyboard
from research_swarm.cli.prompts import Prompts
from research_swarm.cli.text import plain, program, short
from research_swarm.cli.view import View, make_console
from research_swarm.contracts import events as ev
from research_swarm.contracts.errors import UserError
from research_swarm.project import Project
from research_swarm.store.run import Run


def drive(
    project: Project,
    run: Run,
    arguments: Namespace,
    *,
    keyboard: Keyboard | None = None,
    env: Mapping[str, str] | None = None,
    changes: Mapping[str, Any] | None = None,
    extra: Callable[[], RenderableType] | None = None,
    closing: Callable[[Run, Result], RenderableType] = closing_panel,
) -> int:
    quiet, changes = "quiet" in arguments, changes or flags.changes(arguments)
    if "create_only" in arguments:  # for the room, which sets the run going unless it is cancelled meanwhile
        print_closing(result_of(run))
        return 0
    if "detach" in arguments:
        return _detach(project, run, arguments)
    console = make_console(stderr=quiet, quiet=quiet and not sys.stdin.isatty())
    with View(run, console, silent=quiet, extra=extra) as view:
        person = _from_elsewhere if "remote" in arguments else Prompts(view, keyboard or Keyboard())
        session = launch.Session(changes=changes, until=getattr(arguments, "until", None), person=person, env=env or {})
        try:
            result = anyio.run(_until_signal, project, run, session) or result_of(run)
        except UserError as error:
            if not quiet:
                raise
            result = replace(result_of(run), exit_code=2, errors=[str(error)])
    if quiet:
        print_closing(result)
    else:
        view.print(closing(run, result))
    return result.exit_code


async def _until_signal(project: Project, run: Run, session: launch.Session) -> Result | None:
    # A signal that was set to be ignored, as by nohup, stays so.
    hangup = [] if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN else [signal.SIGHUP]
    with anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, *hangup) as signals:

        async def watch() -> None:
            # Only a person's stop cancels jobs on a cluster. They outlast a hang-up or a shutdown.
            if await anext(signals) == signal.SIGINT and run.in_place:
                run.journal.append(ev.StopRequested())
            tasks.cancel_scope.cancel()

        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(watch)
                result = await launch.drive(project, run, session)
                tasks.cancel_scope.cancel()
                return result
        except BaseExceptionGroup as group:
            raise group.exceptions[0] from None
    return None


def _from_elsewhere(question: ev.Asked, is_open: Callable[[], bool]) -> None:
    """A gate pauses the run. Any other question waits for `answer` or the room."""
    while question.kind != "gate" and is_open():
        time.sleep(0.1)


def _detach(project: Project, run: Run, arguments: Namespace) -> int:
    commands.resume_detached(project, run, flags.again(arguments))
    if "quiet" in arguments:
        print_closing(replace(result_of(run), exit_code=0))
    else:
        print(plain(f"{run.root.name} goes on in the background. Follow it with: {program()} status {short(run.root)}"))
    return 0


def print_closing(result: Result) -> None:
    fields = {name: getattr(result, name) for name in ("success", "approved_stages", "failed_stage", "errors")}
    print(json.dumps({**fields, "run_root": str(result.run_root), "run_status": result.status}))
