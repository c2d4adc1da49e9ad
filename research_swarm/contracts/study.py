"""What agents hand in only in the `research` workflow."""

from pydantic import Field

from research_swarm.contracts.base import Record
from research_swarm.contracts.handins import Hypothesis, Text

HYPOTHESES = "notes/hypotheses.json"
SUMMARY_FIGURE = "figures/summary.svg"


class Proposition(Record):
    id: Text
    """TH-01, TH-02, ..."""
    text: Text


class PaperClaim(Record):
    id: Text
    """PC-01, PC-02, ..."""
    text: Text
    rests_on: list[Text]
    """the ids of the empirical hypotheses that must hold for it, or without any, of the propositions"""


class Hypotheses(Record):
    theoretical_propositions: list[Proposition] = Field(default_factory=list)
    """reasons to expect the results, which the study does not test"""
    empirical_hypotheses: list[Hypothesis]
    """what is measured and judged, with the ids EH-01, EH-02, ...; empty for a proof or an essay"""
    paper_claims: list[PaperClaim] = Field(default_factory=list)
    """what the paper could say if they hold"""
