"""The page that every workflow's report shares: one file that loads nothing and runs nothing."""

import base64
import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import jinja2
from markupsafe import Markup

from research_swarm.contracts.errors import Refusal
from research_swarm.store import files

TEMPLATES = Path(__file__).with_name("templates")
LOADER = jinja2.FileSystemLoader([TEMPLATES, TEMPLATES.parents[1] / "workflows"])
"""Finds the shared templates by name, and a workflow's own as `NAME/templates/FILE`."""
_MAX_IMAGE_BYTES = 5 * 2**20
_IMAGES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".gif": "gif", ".webp": "webp", ".svg": "svg+xml"}
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_TITLE_CHARACTERS = 240


@dataclass(frozen=True)
class Chapter:
    """A section of a page. A `body` that is not `Markup` is text."""

    title: str
    body: str
    headed: bool = True
    """False if the body brings its own headings, so that the title is only for the list of contents."""
    folded: bool = False


@dataclass(frozen=True)
class Notice:
    """What a reader must know before believing the rest."""

    title: str
    text: str = ""
    items: Sequence[str] = ()
    grave: bool = False


def render(
    title: str, parts: Iterable[Chapter], *, facts: Sequence[str] = (), notices: Sequence[Notice] = (), asked: str = ""
) -> str:
    """A whole page. Empty parts are left out. What was `asked`, or else a title that is too long, can be unfolded."""
    style = (TEMPLATES / "style.css").read_text(encoding="utf-8")
    whole = " ".join(title.split())
    short = whole if len(whole) <= _TITLE_CHARACTERS else whole[:_TITLE_CHARACTERS].rsplit(" ", 1)[0] + " …"
    html = (_environment().get_template("page.html")).render(
        title=short,
        asked=asked or (title if short != whole else ""),
        parts=[part for part in parts if part.body.strip()],
        facts=facts,
        notices=notices,
        style=Markup(style),
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
    )
    return printable(html)


def fragment(template: str, **values: object) -> Markup:
    """One of the HTML templates, filled in. Values are escaped."""
    return Markup(_environment().get_template(template).render(values))


def table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> Markup:
    """A table in the page's style. Cells that are not `Markup` are text."""
    return fragment("table.html", columns=columns, rows=rows)


def image(root: Path, name: str, description: str) -> Markup:
    """The file `name` under `root`, embedded. In an `<img>`, an SVG can neither run a script nor fetch anything."""
    try:
        path = files.regular_file(root, name)
    except Refusal:
        return Markup('<span class="quiet">{} is missing.</span>').format(name)
    kind = _IMAGES.get(path.suffix.lower())
    if not kind or path.stat().st_size > _MAX_IMAGE_BYTES:
        return Markup('<span class="quiet">{} cannot be shown here; it is in the run folder.</span>').format(name)
    data = base64.b64encode(path.read_bytes()).decode()
    return Markup('<img alt="{}" src="data:image/{};base64,{}">').format(description, kind, data)


def embedded_svg(svg: str) -> str:
    """As an image's address."""
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"


def printable(text: str) -> str:
    """Replaces the characters that would drive a terminal or reorder the text around them."""
    return _CONTROLS.sub("\ufffd", files.as_text(text).replace("\r\n", "\n"))


@cache
def _environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=LOADER,
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
