"""The command line. Parsing imports nothing heavy; each command is loaded when it is called."""

import atexit
import gc
import json
import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name

from research_swarm.cli.flags import joined
from research_swarm.cli.parser import build_parser
from research_swarm.cli.text import plain
from research_swarm.contracts.errors import Paused, UserError


def main(argv: Sequence[str] | None = None, *, project: Path | None = None) -> int:
    """Returns the exit code. Without `project`, the packaged team works in the current folder."""
    if argv is None:  # the process is ours
        # Importing the SDK makes a great many objects and no garbage, and at exit the system frees them all anyway.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="replace")
    arguments = Namespace(quiet="--quiet" in (sys.argv if argv is None else argv))
    try:
        arguments = build_parser().parse_args(joined(sys.argv[1:] if argv is None else argv))
        from research_swarm.project import Project

        command = resolve_name(f"research_swarm.cli.{arguments.handler}")
        return int(command(Project.at(getattr(arguments, "project", project)), arguments))
    except UserError as error:
        return _refuse(arguments, str(error), 2)
    except Paused as error:
        return _refuse(arguments, str(error), 3)
    except KeyboardInterrupt:
        return _refuse(arguments, "Interrupted.", 130)
    except BrokenPipeError:  # as when piped to `head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except Exception as error:
        from research_swarm.engine.engine import disk_is_full, explain

        if disk_is_full(error):
            return _refuse(arguments, explain(error), 3)
        if isinstance(error, OSError) and error.filename:  # a name that is too long, a folder that is closed to us
            return _refuse(arguments, f"{error.filename} cannot be used: {error.strerror}.", 2)
        raise


def _refuse(arguments: Namespace, message: str, code: int) -> int:
    if getattr(arguments, "quiet", False):
        closing: dict[str, object] = {"success": False, "run_root": None, "approved_stages": [], "failed_stage": None}
        print(json.dumps({**closing, "errors": [message]}))
    else:
        print(plain(message), file=sys.stderr)
    return code
