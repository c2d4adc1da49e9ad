"""Each claim's anchor exists, its quote is in the paper, its value is in the quote, and its cells in the table."""

from collections.abc import Iterator
from pathlib import Path

from research_swarm.checks.anchors import resolve
from research_swarm.checks.cells import check_cells, check_coordinates
from research_swarm.checks.quotes import SearchableText
from research_swarm.checks.values import has_value, may_have_value
from research_swarm.checks.view import StageView
from research_swarm.contracts.base import Record
from research_swarm.contracts.errors import Refusal
from research_swarm.contracts.handins import CLAIMS, Claim, Claims
from research_swarm.contracts.outcome import Outcome
from research_swarm.contracts.paper import Paper
from research_swarm.store import handins


class Dropped(Record):
    """`summaries/<paper>.dropped.json`, from which dropped claims are listed whenever the checks run again."""

    claims: list[tuple[Claim, str]]


DROPPED = "summaries/<paper>.dropped.json"


def claims(context: StageView) -> Iterator[Outcome]:
    """Claims that were dropped after the last attempt are listed as not checked."""
    for paper in context.papers.values():
        name = CLAIMS.replace("<paper>", paper.id)
        if context.quick and not handins.load_if_valid(context.workspace, name, Claims):
            continue  # its reader is still at work, and the other papers need not wait
        judged = judge_claims(context, paper)
        kept = [claim for claim, outcome in judged if outcome.status != "failed"]
        yield from (outcome for _, outcome in judged)
        dropped = dropped_claims(context, paper)
        for claim, reason in dropped.claims:
            if all(other.text != claim.text for other in kept):
                subject = f"{paper.id}#{claim.id}"
                yield Outcome.not_checked(
                    f"Dropped. {reason}", subject, dropped=claim.model_dump(mode="json", exclude_defaults=True)
                )


def judge_claims(context: StageView, paper: Paper) -> list[tuple[Claim, Outcome]]:
    from research_swarm.papers import page_texts

    folder, judged = context.workspace / "papers" / paper.id, list[tuple[Claim, Outcome]]()
    text = SearchableText("\n".join(page_texts(folder)))
    for claim in context.load(CLAIMS.replace("<paper>", paper.id), Claims).claims:
        try:
            if any(other.id == claim.id and outcome.status != "failed" for other, outcome in judged):
                raise Refusal("Another claim has this id. Give each its own.")
            judged.append((claim, _check(claim, paper, text, folder)))
        except Refusal as refusal:
            judged.append((claim, Outcome.failed(str(refusal), f"{paper.id}#{claim.id}")))
    return judged


def dropped_claims(context: StageView, paper: Paper) -> Dropped:
    return handins.load_if_valid(context.workspace, DROPPED.replace("<paper>", paper.id), Dropped) or Dropped(claims=[])


def _check(claim: Claim, paper: Paper, text: SearchableText, folder: Path) -> Outcome:
    subject = f"{paper.id}#{claim.id}"
    _, part = resolve(claim.anchor, {paper.id: paper})
    check_coordinates(claim)
    unreadable = paper.pages_without_text
    if len(unreadable) >= paper.pages or (part and part.page in unreadable):
        return Outcome.not_checked("It was read from a scanned page, without text to check its quote against.", subject)
    quoted = check_quote(claim, subject, text, "paper", f"papers/{paper.id}/{paper.text}")
    if not claim.cells:
        return quoted
    if reason := check_cells(claim, paper, part, folder):
        return Outcome.not_checked(reason, subject)
    return quoted.model_copy(update={"message": f"{quoted.message} Each cell stands in its row and column."})


def check_quote(claim: Claim, subject: str, text: SearchableText, what: str, file: str) -> Outcome:
    """Raises `Refusal` unless the quote is in the text of the paper or source (`what`), and the value in the quote."""
    if claim.quote not in text:
        near = text.nearest(claim.quote)
        raise Refusal(
            f'The quote "{claim.quote[:200]}" is not in the {what}. Copy one unbroken passage from '
            f"{file}, with no ellipsis and no corrections, or remove the claim."
            + (f' The nearest passage is "{near}".' if near else "")
        )
    if claim.value is None:
        return Outcome.passed(f"The quote is in the {what}.", subject)
    # The text's own spacing and signs decide: the quote could have joined two numbers, or cut one.
    printed = list(text.passages(claim.quote))
    if any(has_value(passage, claim.value) for passage in printed):
        return Outcome.passed(f"The quote is in the {what}, and the value in the quote.", subject)
    if any(may_have_value(passage, claim.value) for passage in printed):
        return Outcome.not_checked(f"The quote is in the {what}, but its number cannot be read for sure.", subject)
    raise Refusal(
        f'The value {claim.value:.12g} is not in its quote, which the {what} prints as "{printed[0][:300]}". '
        "Give the number as printed, unrounded and in the same unit (6.5% may be 0.065), or leave `value` out."
    )
