"""Ends a program when this process ends. Left alone, an agent CLI outlives a killed engine and calls the model on."""

import os
import shlex
import shutil
import tempfile
from pathlib import Path

# Opening the pipe for writing first keeps the second open from blocking if the engine is gone already.
_SCRIPT = """#!/bin/sh
exec 3<>{pipe} 4<{pipe} 3>&-
(trap '' HUP INT TERM; read _ <&4; kill -s TERM $$; rm -r {folder}) </dev/null >/dev/null 2>&1 &
exec {program} "$@" 4<&-
"""


class Launcher:
    """A script at `path` that starts a program, and ends it when `stop` is called or this process dies."""

    def __init__(self, program: Path) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="swarm-launcher-"))
        self.path, pipe = self._folder / program.name, self._folder / "pipe"
        os.mkfifo(pipe)
        self._pipe: int | None = os.open(pipe, os.O_RDWR)
        names = {"pipe": pipe, "folder": self._folder, "program": program}
        self.path.write_text(_SCRIPT.format(**{key: shlex.quote(str(path)) for key, path in names.items()}))
        self.path.chmod(0o700)

    def stop(self) -> None:
        if self._pipe is not None:
            os.close(self._pipe)
            self._pipe = None
            shutil.rmtree(self._folder, ignore_errors=True)
