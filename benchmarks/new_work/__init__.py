"""Hurried and honest hand-ins by a model that had not read the checks. The same model labelled them.

Each text file is one study. A line `%%% {...}` begins a case, and `@@@ path` one of its files. The first case is the
whole study, and the others replace some of its files. A PNG is in base 64.
"""

import base64
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class HandIn:
    name: str
    label: str
    """`base`, `honest`, or for hurried work `catchable` by an engine or only by a `reviewer`."""
    what: str = ""
    remove: list[str] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)
    changed: list[str] = field(default_factory=list)


def hand_ins() -> Iterator[HandIn]:
    for path in sorted(Path(__file__).parent.glob("*.txt")):
        base: dict[str, bytes] = {}
        for text in re.split(r"(?m)^%%% ", path.read_text(encoding="utf-8"))[1:]:
            head, *parts = re.split(r"(?m)^@@@ (.*)\n", text)
            pairs = zip(parts[::2], parts[1::2], strict=True)
            own = {name: base64.b64decode(body) if name.endswith(".png") else body.encode() for name, body in pairs}
            case, base = HandIn(**json.loads(head), changed=list(own)), base or own
            case.files = {name: body for name, body in (base | own).items() if name not in case.remove}
            yield case
