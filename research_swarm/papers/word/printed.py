"""Puts into a Word file's XML, as plain text, what Word prints and mammoth drops: formulas and automatic numbers."""

import re
import warnings
from collections import defaultdict
from typing import Any

from lxml import etree

from research_swarm.papers.labels import roman

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_M = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"
UNREAD_FORMULA = "[formula]"


def parse(data: bytes) -> Any:
    """The root of an XML part."""
    return etree.fromstring(data, etree.XMLParser(resolve_entities=False))


def write_formulas(root: Any) -> None:
    """Replace each formula with its LaTeX."""
    with warnings.catch_warnings(action="ignore"):  # of its own syntax, when it is first compiled
        from dwml import NotSupport
        from dwml.omml import oMath2Latex

    for formula in list(root.iter(f"{_M}oMath")):
        marks = "$$" if formula.getparent().tag == f"{_M}oMathPara" else "$"
        try:
            text = f"{marks}{oMath2Latex(formula).latex}{marks}"
        except (NotSupport, LookupError, AttributeError, TypeError):
            text = UNREAD_FORMULA
        # `#(1)` at a formula's end is how Word is told to number it.
        text = re.sub(r"\\?#\s*(?:\\left)?\(([\w.]{1,8})(?:\\right)?\)", r"\\tag{\1}", text)
        formula.getparent().replace(formula, _run(text))
    etree.strip_elements(root, f"{_M}oMathParaPr")
    # A caption's number is a simple field, which holds its last result.
    etree.strip_tags(root, f"{_M}oMathPara", f"{_W}fldSimple")


def write_numbers(root: Any, numbering: Any, styles: Any) -> None:
    """Start each numbered paragraph with its number."""
    abstract = {each.get(f"{_W}abstractNumId"): each for each in numbering.iter(f"{_W}abstractNum")}
    lists = {each.get(f"{_W}numId"): each for each in numbering.iter(f"{_W}num")}
    by_id = {style.get(f"{_W}styleId"): style for style in styles.iter(f"{_W}style")}
    counts: defaultdict[str, dict[int, int]] = defaultdict(dict)
    started: set[str] = set()
    for paragraph in root.iter(f"{_W}p"):
        holders = [paragraph, by_id.get(_value(paragraph, "pPr/pStyle"))]
        while holders[-1] is not None and len(holders) < 10:
            holders.append(by_id.get(_value(holders[-1], "basedOn")))
        name, depth = (
            next(filter(None, (_value(h, f"pPr/numPr/{key}") for h in holders)), "") for key in ("numId", "ilvl")
        )
        shared = _value(lists.get(name), "abstractNumId")
        levels = abstract[shared].findall(f"{_W}lvl") if shared in abstract else []
        level = _integer(depth, 0)
        if level >= len(levels) or _value(levels[level], "numFmt") in ("bullet", "none"):
            continue
        count = counts[shared] = {n: value for n, value in counts[shared].items() if n <= level}
        if name not in started and (restart := _value(lists[name], "lvlOverride/startOverride")):
            count[level] = _integer(restart, 1) - 1
        started.add(name)
        count[level] = count[level] + 1 if level in count else _integer(_value(levels[level], "start"), 1)
        label = _value(levels[level], "lvlText")
        for n, each in enumerate(levels[: level + 1]):
            label = label.replace(f"%{n + 1}", _spelled(count.get(n, 1), _value(each, "numFmt")))
        paragraph.insert(len(paragraph.findall(f"{_W}pPr")), _run(f"{label} "))


def _value(element: Any, path: str) -> str:
    found = None if element is None else element.find("/".join(_W + step for step in path.split("/")))
    return "" if found is None else str(found.get(f"{_W}val", ""))


def _integer(text: str, default: int) -> int:
    return int(text) if re.fullmatch("[0-9]{1,4}", text) else default


def _spelled(number: int, form: str) -> str:
    text = (
        roman(number)
        if form.endswith("Roman")
        else chr(65 + (number - 1) % 26)
        if form.endswith("Letter")
        else str(number)
    )
    return text.lower() if form.startswith("lower") else text


def _run(text: str) -> Any:
    run = etree.Element(f"{_W}r")
    etree.SubElement(run, f"{_W}t").text = text
    return run
