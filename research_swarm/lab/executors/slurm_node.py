"""What a Slurm node does for one task of a job array. It writes only in the job's folder and the array's.

Run as `python -m research_swarm.lab.executors.slurm_node ARRAY`, where that is the array's folder.
"""

import json
import os
import platform
import signal
import sys
import tempfile
import threading
from dataclasses import replace
from pathlib import Path

from research_swarm.contracts.errors import Interrupted, Paused
from research_swarm.lab.job_folder import JobFolder, run_job
from research_swarm.lab.sandbox import Sandbox, find_sandbox

TASKS = "tasks.json"
NO_SANDBOX = "has no sandbox"


def main(array: Path, index: str) -> int:
    stop, given = threading.Event(), json.loads((array / TASKS).read_bytes())
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    job = JobFolder(Path(os.path.normpath(array / given["jobs"][int(index)])))

    def is_ours() -> bool:
        return job.ticket.exists() and job.ticket.read_text() == f"{array.name} {index}" and not job.has_ended

    if not is_ours():
        return 0
    sandbox = Sandbox("none" if given["unconfined"] else "bubblewrap")
    try:
        with tempfile.TemporaryDirectory(prefix="swarm-") as scratch:
            ending = run_job(job, sandbox, Path(scratch).resolve(), stop)
        # The proof takes longer than some jobs, so it is asked for once, and otherwise only explains a failure.
        if (ending.error or given["prove"]) and not given["unconfined"] and (problem := find_sandbox().problem):
            raise Paused(f"The node {platform.node()} {NO_SANDBOX}: {problem}")
    except Interrupted:
        return 128 + signal.SIGTERM
    except Paused as reason:
        print(reason, file=sys.stderr)
        return 1
    if ending.exit_code == 128 + signal.SIGTERM and not ending.at_limit:
        stop.wait(1)  # Slurm may have signalled the job before this process
    if ending.exit_code == 128 + signal.SIGKILL and not ending.at_limit:
        ending = replace(ending, error="killed on its node, as when it passes Slurm's memory limit", at_limit=True)
    if is_ours() and not stop.is_set():
        job.end(replace(ending, node=f"{platform.node()}, Slurm job {os.environ['SLURM_ARRAY_JOB_ID']}_{index}"))
        (array / f"{index}.ended").touch()
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), os.environ["SLURM_ARRAY_TASK_ID"]))
