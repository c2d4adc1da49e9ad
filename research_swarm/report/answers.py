"""Each part of the objective with what answers it: the writer's words, and the verdicts that the plan gave it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from research_swarm.contracts.handins import ID, Plan
from research_swarm.report.outline import Outline, PartProse
from research_swarm.report.verdicts import Row

_GIVEN_UP = re.compile(r"\W*(not answered|unanswered)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Answer:
    prose: PartProse
    asked: str
    rows: Sequence[Row]
    """The hypotheses that the plan lists for it."""
    reason: str = ""
    """Why the approved plan has nothing for it."""
    by_verdicts: bool = False
    """Whether the plan promised only hypotheses and requirements for it, and those hypotheses were judged."""

    @property
    def label(self) -> str:
        return ", ".join(self.prose.names)

    @property
    def unanswered(self) -> bool:
        if self.reason:
            return False
        return bool(_GIVEN_UP.match(self.prose.answer)) if self.prose.answer else not self.by_verdicts


def answers(parts: Mapping[str, str], outline: Outline, plan: Plan, rows: Sequence[Row]) -> list[Answer]:
    """In the objective's order. An objective of one part has none, since the whole report answers it."""
    written = {name: part for part in outline.parts for name in part.names}
    found: dict[str, Answer] = {}
    for name in parts if len(parts) > 1 else ():
        prose = written.get(name, PartProse([name], ""))
        promised = [answer for one in prose.names for answer in plan.answers(one)]
        own = [row for row in rows if any(row.hypothesis.id in ID.findall(answer) for answer in promised)]
        by_verdicts = bool(promised) and all(map(ID.fullmatch, promised)) and all(row.judged for row in own)
        asked = " ".join(parts[one] for one in prose.names)
        reason = "" if promised else plan.reason(name)
        found.setdefault(prose.names[0], Answer(prose, asked, own, reason, by_verdicts))
    return list(found.values())
