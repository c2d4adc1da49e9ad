"""A user's stage that borrows a built-in stage's `checks` alone gets the actions whose records they read."""

from dataclasses import replace

from research_swarm.contracts.settings import Settings
from research_swarm.contracts.workflow import Stage, Workflow
from research_swarm.workflows import built_in


def with_borrowed_actions(workflow: Workflow) -> Workflow:
    own = {
        getattr(check, "__module__", None) for stage in workflow.stages if not stage.actions for check in stage.checks
    }
    if not any(str(module).startswith("research_swarm.") for module in own):
        return workflow
    lenders = [stage for name in ("reproduce", "research") for stage in built_in(Settings(workflow=name)).stages]

    def completed(stage: Stage) -> Stage:
        taken = [other for other in lenders if other.checks and all(check in stage.checks for check in other.checks)]
        if stage.actions or not taken:
            return stage
        lender = max(taken, key=lambda other: len(other.checks))
        return replace(stage, prechecks=[*stage.prechecks, *lender.prechecks], actions=lender.actions)

    return replace(workflow, stages=[*map(completed, workflow.stages)])
