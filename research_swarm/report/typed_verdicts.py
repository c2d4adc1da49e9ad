"""Finds verdicts that were typed into prose, and are not the true ones."""

import re
from collections.abc import Iterator, Mapping, Sequence

from markdown_it.token import Token

from research_swarm.contracts.results import Judged
from research_swarm.report.markup import walk

_SAID = {
    "supported": "supported|confirmed|upheld|borne out",
    "contradicted": "contradicted|refuted|rejected|falsified",
    "inconclusive": "inconclusive",
}
_VERBS = {"supported": "(?:support|confirm)(?:s|ed)?", "contradicted": "(?:contradict(?:s|ed)?|refute[sd]?)"}
_FILLERS = r"(?:(?:\w+ly|also|thus|therefore|both|all|still|again|hence|well|then|now|been)\s+)*"
_NEGATION = r"(?P<no>(?:\bnot|n[’']t|\bnever|\bneither|\bnor|\bno longer|\bfails? to|\bfailed to)\s+)?"
_LINK = r"(?:\s*\([^()]*\))?\s*(?:[:|(—–]|\b(?:is|are|was|were|remains?|stays?|ha(?:s|ve)|came out))\s*"
_ALL = r"\b(?:all|both|every|each)\s+(?:of\s+)?(?:the\s+|our\s+)?(?:\w+\s+)?hypothes[ie]s"
_NARROWED = re.compile(r"\b(?:at|for|in|with|under|when|where|once|only|except|but|on)\b", re.IGNORECASE)
_NOT_ASSERTED = re.compile(r"\b(?:if|whether|unless|would|could|at first)\b|\?", re.IGNORECASE)


def wrong_verdicts(tokens: Sequence[Token], judged: Mapping[str, Judged]) -> Iterator[str]:
    """A sentence that narrows its verdict, as to a cell or another reading, may give the verdict of one."""
    if not judged:
        return
    one = rf"(?<![\w#])(?:{'|'.join(map(re.escape, judged))})(?!\w)"
    subject = rf"(?P<ids>{one}(?:\s*(?:,|, and|and|&)\s*{one})*|{_ALL})"
    forms = [(v, rf"{subject}{_LINK}{_FILLERS}{_NEGATION}{_FILLERS}(?:{said})\b") for v, said in _SAID.items()]
    forms += [(v, rf"{_NEGATION}{_FILLERS}\b{verb}\s+(?:hypothesis\s+)?{subject}") for v, verb in _VERBS.items()]
    forms += [(v, rf"^\|\s*{subject}.*\|\s*{_NEGATION}(?:{said})\s*\|") for v, said in _SAID.items()]
    forms += [("supported", rf"{subject}\s+(?:do(?:es)?\s*|did\s*)?{_FILLERS}{_NEGATION}(?:holds?|held)\b(?! that)")]
    for sentence in (sentence for sentence in _sentences(tokens) if not _NOT_ASSERTED.search(sentence)):
        for said, found in ((v, found) for v, form in forms for found in re.finditer(form, sentence, re.IGNORECASE)):
            denied = bool(found["no"]) or bool(re.search(r"\b(not|neither)\s*$", sentence[: found.start()], re.I))
            named = re.findall(one, found["ids"])
            for name in named or ([] if denied or _NARROWED.search(sentence) else judged):
                true = _verdicts(judged[name]) if _NARROWED.search(sentence) else {judged[name].verdict}
                if true == {said} if denied else said not in true:
                    fix = f"Write {{{{{name}.verdict}}}}, and let the sentence fit it."
                    yield f'"{found[0].strip()[:100]}" is typed in prose, but {name} is {judged[name].verdict}. {fix}'


def _verdicts(judged: Judged) -> set[str]:
    cells = [one for cell in judged.cells for one in (cell, *cell.steps)]
    return {judged.verdict, *(cell.verdict for cell in cells), *(other.verdict for other in judged.alternatives)}


def _sentences(tokens: Sequence[Token]) -> Iterator[str]:
    """A table's row counts as one."""
    row: list[str] | None = None
    for token in tokens:
        if token.type == "inline":
            inside = walk(token.children or ())
            text = "".join(t.content if t.type in ("text", "code_inline") else " " * (not t.nesting) for t in inside)
            if row is None:
                yield from re.split(r"(?<=[.;!?])\s+", text)
            else:
                row.append(text)
        elif token.type in ("tr_open", "tr_close"):
            yield from [f"| {' | '.join(row)} |"] if row else ()
            row = [] if row is None else None
