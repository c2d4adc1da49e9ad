"""`demo`."""

from argparse import Namespace

from research_swarm.cli.start import begin
from research_swarm.demo import inputs_of, objective_of, scripted_model
from research_swarm.lab.sandbox import find_sandbox
from research_swarm.project import Project


def demo(project: Project, arguments: Namespace) -> int:
    workflow = getattr(arguments, "workflow", "reproduce")
    settings = {"workflow": workflow, "approval_mode": "validation-only", "scripted": True}
    if problem := find_sandbox().problem:
        # The code that runs is the demo's own, so it may run unconfined.
        settings["no_sandbox"] = True
        if "quiet" not in arguments:
            print(f"The demo runs with no sandbox: {problem}")
    with scripted_model(workflow) as env, inputs_of(workflow) as inputs:
        return begin(project, arguments, objective_of(workflow), inputs, settings, env=env)
