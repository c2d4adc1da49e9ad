"""What a run's owner does about jobs before and after its work, since those on Slurm outlive it."""

import shutil
from dataclasses import replace

from research_swarm.contracts.errors import Interrupted, Paused, UserError
from research_swarm.lab.executors import executor_name
from research_swarm.lab.executors.slurm import SlurmExecutor, cancel_jobs
from research_swarm.lab.executors.slurm_commands import SlurmError
from research_swarm.lab.job_folder import JobFolder, Specification
from research_swarm.lab.lab import Lab
from research_swarm.store import files
from research_swarm.store.run import Run

PROBE = ".probe"
"""Stands in place of a stage, for the job that tries a node."""


def take_up(lab: Lab) -> None:
    """Before any model is called: tries a node of Slurm, or cancels what is left there if the run has moved away."""
    if executor_name(lab.run.state.settings) == "slurm":
        _try_a_node(lab)
    else:
        cancel(lab.run, wait=True)  # they may be saving the checkpoints that are now needed here


def cancel(run: Run, *, wait: bool = False) -> int:
    """Cancels the run's jobs on Slurm, and returns their number. Their checkpoints stay."""
    try:
        return cancel_jobs(run, wait=wait) if shutil.which("scancel") else 0
    except SlurmError as error:
        run.notice(f"The jobs on Slurm could not be cancelled: {error}. Give stop again when it is back.")
        return 0


def discard(run: Run) -> None:
    """At delivery, nothing unfinished is wanted any more."""
    cancel(run)
    for folder in (*run.private.glob("jobs/*"), run.private / "slurm"):
        if folder.name != PROBE:
            shutil.rmtree(folder, ignore_errors=True)


def _try_a_node(lab: Lab) -> None:
    """Once for each choice of nodes, one job shows that they see the run, its Python and its data, and can confine."""
    settings = lab.run.state.settings
    choice = files.digest([settings.slurm_args, settings.python, settings.no_sandbox, settings.gpus])
    job, executor = JobFolder(lab.run.private / "jobs" / PROBE / choice[:20]), SlurmExecutor(lab.run, prove=True)
    if not (job.has_ended or job.ticket.exists()):
        job.clear()
        access = lab.access(cwd=job.work, home=job.home)
        argv = ["python", "-c", "import os; os.listdir(os.environ['DATA_DIR'])"]
        limits = replace(lab.limits(), seconds=60)
        job.specify(Specification.of(argv, access, limits, label="The job that tries a node"))
    if not job.has_ended:
        lab.run.notice("Waiting for Slurm to run one short job, which tries a node before any model is called.")
        executor.submit(job)
        try:
            while not executor.poll(0.1):
                if lab.stop.is_set():
                    raise Interrupted
        except Paused as reason:
            raise UserError(str(reason)) from None
        finally:
            executor.close()
    job.ticket.unlink(missing_ok=True)
    if error := job.ending().error:
        said = job.logs[1].read_text(errors="replace").strip()[-600:]
        job.remove()
        raise UserError(f"A node cannot use the run's Python or its data ({error}): {said}")
