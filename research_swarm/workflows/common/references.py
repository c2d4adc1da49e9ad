"""The action that looks a stage's references up in the catalogues."""

from research_swarm.checks.evidence import LookUps, own_evidence
from research_swarm.checks.sources import store_of
from research_swarm.contracts.evidence import Evidence
from research_swarm.engine.context import Context
from research_swarm.evidence import ReferenceCheck, check_reference

_verified: dict[tuple[str, str], ReferenceCheck] = {}
"""Agents try their checks often, and the catalogues ask for a slow pace."""


def look_up_references(context: Context) -> LookUps:
    found = {}
    for reference in context.load(own_evidence(context), Evidence).references:
        question = (str(context.workspace), reference.model_dump_json())
        found[reference.key] = check = _verified.get(question) or check_reference(reference, store_of(context.run))
        if check.status == "verified":
            _verified[question] = check
    return LookUps(found)
