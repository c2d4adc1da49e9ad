"""From what a runner or a verifier prints, to a score. Anything doubtful is refused, and so cannot win."""

import json
import re
from pathlib import Path
from typing import Any

from research_swarm.contracts.errors import Refusal
from research_swarm.store import files, handins

ARTIFACTS = ("best.ir", "best.npy", "best.json", "summary.json")
"""The first of these that exists is what a verifier is given."""
_OPENING = re.compile(r'\{\s*"')
_NUMBER = r"[-+]?(?:\d+(?:,\d+)+(?:\.\d+)?|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|(?i:nan|inf(?:inity)?)\b)"
_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
_MAX_FALSE_STARTS = 2000
_LARGEST = 1e150
"""Beyond this, a variance would overflow."""


def result_in(stdout: str, *keys: str) -> dict[str, Any]:
    """The first JSON object with one of the keys. Lines of a log, in JSON or not, may come before it."""
    decoder, position, false_starts = json.JSONDecoder(), 0, 0
    while (opening := _OPENING.search(stdout, position)) and false_starts < _MAX_FALSE_STARTS:
        try:
            found, position = decoder.raw_decode(stdout, opening.start())
        except (ValueError, RecursionError):
            position, false_starts = opening.start() + 1, false_starts + 1
        else:
            if found.keys() & set(keys):
                return dict(found)
    raise Refusal(f"it printed no JSON object with {' or '.join(keys)}")


def printed_score(name: str, *logs: str) -> float:
    """The last `name: number` or `name=number` of the first log that has one."""
    pattern = rf"""(?<![\w./@-]){re.escape(name)}["']?[ \t]*[:=][ \t]*["']?(?:[\w.]+\()?({_NUMBER})"""
    for log in logs:
        if found := re.findall(pattern, _COLOUR.sub("", log)):
            if "," in found[-1]:
                raise Refusal(f"it printed {name} as {found[-1]}, whose comma is ambiguous. Print a plain number")
            return score_of({"score": float(found[-1])})
    last = next((log.strip().splitlines()[-1] for log in logs if log.strip()), "")
    raise Refusal(f"it printed no `{name}: number` or `{name}=number`" + (last and f". Its last line: {last[:200]}"))


def summary_in(artifacts: Path) -> dict[str, Any] | None:
    if not files.walk(artifacts, ["summary.json"]):
        return None
    try:
        summary = json.loads(handins.read(artifacts, "summary.json"))
    except (ValueError, RecursionError) as error:
        raise Refusal(f"summary.json is not valid JSON: {error}") from None
    return summary if isinstance(summary, dict) else None


def score_of(best: Any, *, verified_later: bool = False) -> float:
    """The score in a `best` object."""
    if not isinstance(best, dict):
        raise Refusal("it found no candidate: best is missing or null")
    semantic, score = best.get("semantic"), best.get("score")
    if semantic not in (None, "ok", *(["unchecked"] if verified_later else [])):
        why = best.get("error") or best.get("notes")
        raise Refusal(
            f"the candidate is not correct: semantic is {semantic!r:.40}" + (f" ({why!s:.300})" if why else "")
        )
    if score is None:
        raise Refusal("it gave no score")
    if type(score) not in (int, float) or not abs(score) < _LARGEST:
        raise Refusal(f"its score is not a finite number: {score!r:.40}")
    return float(score)
