"""A LaTeX formula on one line of Unicode, by way of the MathML that the report shows."""

import re
from xml.etree import ElementTree

from research_swarm.papers.superscripts import lowered, raised
from research_swarm.report.maths import mathml

_SPACED = set("=≠≈≃≡∼~∝<>≤≥≪≫∈∉⊂⊆←→⇒↦±×∣")
_ACCENTS = dict(zip("^ˆ¯―‾~˜˙¨→", "\u0302\u0302\u0304\u0304\u0304\u0303\u0303\u0307\u0308\u20d7", strict=True))


def as_unicode(latex: str) -> str:
    """Such as `(a+b)/2 ≤ √(β₁)`. A formula that cannot be converted stays as it is."""
    tags = "".join(f"   ({tag})" for tag in re.findall(r"\\tag\{([^{}]*)\}", latex))
    try:
        text = _text(ElementTree.fromstring(mathml(re.sub(r"\\tag\{[^{}]*\}", "", latex))))
    except (ElementTree.ParseError, ValueError, RecursionError):
        return latex
    return re.sub(r"(?<=[(\[]) | (?=[)\],])", "", " ".join(text.split())).replace("⧸ =", " ≠") + tags


def _text(element: ElementTree.Element) -> str:
    own, parts = element.text or "", [_text(child) for child in element]
    match element.tag, [part.strip() for part in parts]:
        case "mfrac", [above, below] if element.get("linethickness") == "0":
            return f"{above} choose {below}"
        case "mfrac", [above, below]:
            return f" {_closed(above)}/{_closed(below)} "
        case "msqrt", _:
            return f"√({''.join(parts).strip()})"
        case "mroot", [base, degree]:
            return f"{raised(degree)}√({base})"
        case "mover", [base, accent] if accent in _ACCENTS:
            return _closed(base) + _ACCENTS[accent]
        case "msup" | "mover", [base, above]:
            return base + _script(raised(above))
        case "msub" | "munder", [base, below]:
            return base + _script(lowered(below))
        case "msubsup" | "munderover", [base, below, above]:
            return base + _script(lowered(below) + raised(above))
        case "mtable", rows:
            return f" {'; '.join(rows)} "
        case "mspace" | "mtr", _:
            return " ".join([*parts, ""]) or " "
        case "mo" | "mi", _ if own in _SPACED or len(own) > 1:
            return f" {own} "
    return own + "".join(parts)


def _closed(text: str) -> str:
    return text if re.fullmatch(r"[\d.]+|.", text) else f"({text})"


def _script(text: str) -> str:
    """With a space after it where the next letter could be read as a part of it."""
    return re.sub(r" (\W) ", r"\1", text) + " " * bool(re.search(r"[_^]", text))
