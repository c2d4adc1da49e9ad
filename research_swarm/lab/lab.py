"""Where a run's commands are executed: its sandbox, its environment and its limits, in one place."""

import shlex
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from research_swarm.contracts.errors import Refusal
from research_swarm.lab import large_data
from research_swarm.lab.access import Access
from research_swarm.lab.disk import require_space
from research_swarm.lab.environment import Environment
from research_swarm.lab.installing import installer, remove_stand_ins
from research_swarm.lab.mounts import key_files, mounts
from research_swarm.lab.package_index import index_settings
from research_swarm.lab.process import Finished, Limits, run_process
from research_swarm.lab.sandbox import Sandbox
from research_swarm.store.run import Run
from research_swarm.store.scratch import scratch


@dataclass
class Lab:
    run: Run
    sandbox: Sandbox
    permit: Callable[[str], None] = lambda command: None
    """Clears a command as the agents' Bash is cleared. Raises `Refusal` if it may not run."""
    stop: threading.Event = field(default_factory=threading.Event)
    """Once set, whatever is running ends with `Interrupted`."""
    secrets: Sequence[Path] = ()
    """Files to hide even if they lie in a folder that is visible."""
    environment_folder: Path | None = None
    """In place of the run's own, for work that must leave the run untouched."""
    readable: Sequence[Path] = ()
    """Further folders that every command may read."""
    open_queues: list[threading.Event] = field(default_factory=list)
    """One for each queue of recorded jobs, set once it has let go of them."""

    @cached_property
    def environment(self) -> Environment:
        return Environment(self.environment_folder or self.run.private / "env", self.run.state.settings.python)

    scratch = staticmethod(scratch)

    @property
    def data(self) -> Path:
        """What `$DATA_DIR` is."""
        return large_data.data_folder(self.run, self.environment.folder.with_name("data"))

    def access(
        self,
        *,
        cwd: Path,
        home: Path,
        writable: Sequence[Path] = (),
        readable: Sequence[Path] = (),
        hidden: Sequence[Path] = (),
        env: Mapping[str, str] | None = None,
    ) -> Access:
        """The given paths, with the run's environment, its data (read-only) and its network setting."""
        self.environment.ensure()
        mounted, variables = mounts(self.run.state.settings)
        if not self.run.state.settings.network:  # or each load of a fetched model would retry for minutes
            variables["HF_HUB_OFFLINE"] = "1"
        data, linked = self.data, self.run.state.data_linked
        large, private = ([*map(large_data.on_disk, getattr(linked, name, ()))] for name in ("shown", "hidden"))
        users = [*self.environment.base.folders, *mounted]
        # A project or a home folder may lie in what is otherwise visible.
        visible = [Path("/opt"), Path("/usr"), *(path.resolve() for path in (*users, *large))]
        exposed = [path for path in (*self.secrets, Path.home()) if any(map(path.resolve().is_relative_to, visible))]
        runs = self.run.root.parent if len(self.run.root.parts) > 3 else self.run.root
        return Access(
            cwd=cwd,
            home=home,
            writable=writable,
            readable=[self.environment.folder, self.run.data, data, *users, *large, *self.readable, *readable],
            hidden=[runs, *exposed, *key_files(users), *private, *hidden],
            env={**self.environment.variables(), **variables, "DATA_DIR": str(data), **(env or {})},
            network=self.run.state.settings.network,
        )

    def execute(
        self,
        command: str | Sequence[str],
        *,
        cwd: Path,
        home: Path | None = None,
        writable: Sequence[Path] = (),
        readable: Sequence[Path] = (),
        hidden: Sequence[Path] = (),
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
        network: bool = False,
    ) -> Finished:
        """Runs a shell command, or an argument list, confined. The workspace is visible only if it is listed."""
        self.clear(command if isinstance(command, str) else shlex.join(command), network=network)
        argv = ["bash", "-c", command] if isinstance(command, str) else command
        with nullcontext(home) if home else self.scratch() as home:
            access = self.access(cwd=cwd, home=home, writable=writable, readable=readable, hidden=hidden, env=env)
            access = replace(access, network=access.network or network)
            done = run_process(self.sandbox.wrap(argv, access), self.limits(timeout), self.stop)
            self.run.require_in_place()
            require_space(self.run.root, output="" if done.ok else done.stderr + done.stdout)
            return done

    def clear(self, command: str, *, network: bool = False) -> None:
        """Puts to `permit` a command that needs the network, and any command where there is no sandbox."""
        if network or (self.sandbox.kind == "none" and not self.run.state.settings.no_sandbox):
            self.permit(f"{command}  # with network" if network else command)

    def limits(self, timeout: float | None = None) -> Limits:
        settings = self.run.state.settings
        seconds = min(timeout or settings.execution_timeout_s, settings.execution_timeout_s)
        return Limits(seconds, settings.execution_memory_mb, settings.execution_output_kb)

    def wait_for_jobs(self) -> None:
        """After `stop`, gives jobs their grace period, so that the next owner does not meet them."""
        grace = self.run.state.settings.execution_grace_s
        for closed in self.open_queues:
            if not closed.wait(1):
                self.run.notice(f"The jobs have up to {grace:g} s to save their work.")
                closed.wait(grace + 2)

    def install(self, requirements: str) -> list[str]:
        """Makes the environment satisfy the text of a requirements file. Returns what had to be installed."""
        environment = self.environment
        remove_stand_ins(environment)  # of an installation that was killed
        if missing := environment.missing(requirements):
            folder, (options, env, readable) = environment.folder, index_settings(environment.base.prefix)
            with installer(environment, missing, options) as command:
                # In the sandbox, because building a package runs its code.
                readable.append(Path(command[0]))
                done = self.execute(command, cwd=folder, writable=[folder], readable=readable, env=env, network=True)
            if not done.ok:
                kept = "" if environment.base.is_users else ", unless requirements.txt names another"
                why = f"{done.explain()}\nA package that is there already keeps its version{kept}."
                raise Refusal(f"Installing {', '.join(missing)} failed: {why}")
        return missing
