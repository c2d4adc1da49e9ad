"""Alters what a function gives. It is copied beside the code under test, and logs to a file there.

A change that is shown to tests is a function of the value alone, so comparing a result with itself notices nothing.
It keeps type, shape and sign, so neither does a test that looks only at those. Experiments also get `erratic` and
`negated`, since a metric may rightly measure a symmetry, or count how often a bound is broken. Only `shorter` and
`thinner` change a size: that of the value itself, and those of the arrays and lists in it. `by arguments` tells two
calls apart that give the same, unless they were given the same.
"""

import copy
import enum
import functools
import inspect
import itertools
import numbers
import os
import pickle
import signal
import string
import sys
import threading
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

LOG = Path(__file__).with_name("log")
_STATE_CALLS = 200
"""State is compared before and after a call, which is too slow to do a million times."""
_DEPTH = 6
_GOLDEN = 0.6180339887
"""Its multiples pick every other call, with no period that a loop could share."""
_GROWTH = {"larger": 2, "erratic": 1000}
_ALPHABETS = ("01", "23456789", string.ascii_lowercase, string.ascii_uppercase)
_NEXT_LETTER = str.maketrans("".join(_ALPHABETS), "".join(letters[1:] + letters[0] for letters in _ALPHABETS))
_noted: set[str] = set()


def note(what: str, target: str, change: str = "") -> None:
    """Logs that a target was `called` or `altered`. With the change `stop`, that is all there was to learn."""
    if (line := f"{what} {target}\n") not in _noted:
        _noted.add(line)
        with LOG.open("a", encoding="utf-8") as log:
            log.write(line)
    if change == "stop":
        os.killpg(0, signal.SIGKILL)


def altering(target: str, change: str) -> Callable[[Any], Any]:
    """A decorator for a function, which also takes the value of a constant."""

    def decorate(function: Any) -> Any:
        if not callable(function):
            note("called", target, change)
            return _altered(function, target, change)
        inside, calls = threading.local(), itertools.count()

        @functools.wraps(function)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            note("called", target, change)
            # Altered at every level of a recursion, changes would cancel or pile up.
            if change == "none" or getattr(inside, "call", False):
                return function(*args, **kwargs)
            if change.startswith("skip"):
                note("altered", target)
                return args[0] if change == "skip, return self" else None
            call, number = functools.partial(function, *args, **kwargs), next(calls)
            of_state, kind = change.startswith("state "), change.removeprefix("state ")
            if kind == "by arguments":
                factor = 2 + zlib.crc32(str(_fingerprint((args, kwargs))).encode()) % 997
                _GROWTH[kind := f"times {factor}"] = factor
            inside.call = True
            try:
                if (kind == "erratic" and number * _GOLDEN % 1 >= 0.5) or (of_state and number >= _STATE_CALLS):
                    return call()
                if of_state:
                    return _with_altered_state(call, [*args, *kwargs.values()], target, kind)
                return _altered(call(), target, kind)
            finally:
                inside.call = False

        return wrapper

    return decorate


def _altered(value: Any, target: str, change: str) -> Any:
    if change == "none":
        return value
    if inspect.iscoroutine(value):
        return _awaited(value, target, change)
    if isinstance(value, Iterator) and not hasattr(value, "read"):
        return (_altered(item, target, change) for item in value)
    if inspect.isfunction(value) or isinstance(value, functools.partial):
        return lambda *args, **kwargs: _altered(value(*args, **kwargs), target, change)
    new = 0 if value is None and change in _GROWTH else alter(value, change)
    if f"altered {target}\n" not in _noted and _fingerprint(new) != _fingerprint(value):
        note("altered", target)
    return new


async def _awaited(coroutine: Any, target: str, change: str) -> Any:
    return _altered(await coroutine, target, change)


def _with_altered_state(call: Callable[[], Any], held: list[Any], target: str, change: str) -> Any:
    """Alters what the call changed in its arguments, `self` included."""

    def parts() -> dict[tuple[int, str], Any]:
        return {
            (index, name): part
            for index, value in enumerate(held)
            for name, part in (_attributes(value) or {"": value}).items()
        }

    before = {place: _fingerprint(part) for place, part in parts().items()}
    result = call()
    changed = {place: part for place, part in parts().items() if _fingerprint(part) != before.get(place)}
    for (index, name), new in alter(changed, change).items() if changed else ():
        with suppress(Exception):
            if _fingerprint(new) != _fingerprint(changed[index, name]):
                if name:
                    object.__setattr__(held[index], name, new)
                elif isinstance(new, dict | set):
                    held[index].clear()
                    held[index].update(new)
                else:
                    held[index][:] = new
                note("altered", target)
    return result


def alter(value: Any, change: str, depth: int = 0) -> Any:
    """A changed copy of the value; the value itself where the change does not apply."""
    try:
        return value if depth > _DEPTH else _alter(value, change, depth)
    except Exception:  # a type that cannot be rebuilt this way must not look like a crash of the tests
        return value


def _alter(value: Any, change: str, depth: int) -> Any:
    numpy = sys.modules.get("numpy")
    if change in ("shorter", "thinner") and (smaller := _cut(value, change)) is not None:
        return smaller
    if numpy and isinstance(value, numpy.ndarray | numpy.generic):
        return _array(numpy, value, change, depth)
    if isinstance(value, enum.Enum):
        members = list(type(value))
        return members[members.index(value) - 1] if change in _GROWTH else value
    if isinstance(value, numbers.Number):
        return _number(value, change)
    if isinstance(value, str | os.PathLike) and os.path.isfile(value):  # noqa: PTH113
        return value  # the result is the file, and another name for it could only crash
    if isinstance(value, str):
        if change in _GROWTH:
            return shifted if (shifted := value.translate(_NEXT_LETTER)) != value else value + "x"
        return "".join(_members(list(value), change, depth))
    if isinstance(value, bytes | bytearray):
        return type(value)(byte % 256 for byte in _members(list(value), change, depth))
    if isinstance(value, Mapping):
        new: Any = copy.copy(value) if isinstance(value, dict) else {}
        for key, member in zip(value, _members(list(value.values()), change, depth), strict=False):
            new[key] = member
        return new if value or change not in _GROWTH else {0: 0}
    if isinstance(value, list | tuple | set | frozenset) or type(value).__name__ == "deque":
        members = _members(list(value), change, depth)
        return value._make(members) if hasattr(value, "_make") else type(value)(members)
    if isinstance(value, range):
        return _members(list(value), change, depth)
    if hasattr(value, "shape") and hasattr(value, "__mul__"):  # a tensor, a data frame, a sparse matrix
        return value * _GROWTH[change] + 1 if change in _GROWTH else value * {"smaller": 0.4, "negated": -1}[change]
    if attributes := _attributes(value):
        new = copy.copy(value)
        for name, member in alter(attributes, change, depth).items():
            object.__setattr__(new, name, member)
        return new
    return value


def _cut(value: Any, change: str) -> Any:
    """The value without its last member, or None if its members are to be cut."""
    if shape := tuple(getattr(value, "shape", ())):
        return value[(slice(-1),) * (1 if change == "shorter" else len(shape))]
    flat = isinstance(value, list | tuple) and not any(hasattr(item, "__len__") for item in value)
    whole = isinstance(value, str | bytes) or (isinstance(value, list) and change == "shorter")
    return value[:-1] if (flat or whole) and not hasattr(value, "_make") else None


def _number(value: Any, change: str) -> Any:
    if isinstance(value, bool):
        return not value if change in _GROWTH else value
    sign, whole = -1 if value.real < 0 else 1, isinstance(value, int)
    if change in _GROWTH:
        return value * _GROWTH[change] + sign
    if change == "negated":
        return -value - sign
    if change == "smaller":
        return sign * ((abs(value) + (abs(value) == 1)) // 2) if whole else value * 2 / 5
    if change == "inverse" and value:
        return sign * (1 + 10**6 // abs(value)) if whole else 1 / value
    return value


def _members(members: list[Any], change: str, depth: int) -> list[Any]:
    if not members:
        return [0] if change in _GROWTH and not depth else []
    if change.startswith("part "):
        place = int(change[len("part ") :])
        return [alter(item, "larger", depth + 1) if index == place else item for index, item in enumerate(members)]
    if change in ("reversed", "uniform") and len(members) > 1 and len({type(item) for item in members}) == 1:
        return members[::-1] if change == "reversed" else members[:1] * len(members)
    return [alter(item, change, depth + 1) for item in members]


def _array(numpy: Any, value: Any, change: str, depth: int) -> Any:
    if isinstance(value, numpy.generic):
        return type(value)(alter(value.item(), change, depth))
    new = value.copy()
    if change in ("reversed", "uniform"):
        new[...] = value[::-1] if change == "reversed" else value[0]
    elif change == "part 0":
        new.flat[0] = alter(value.flat[0], "larger", depth + 1)
    elif value.dtype.kind not in "iufc":
        new.flat = [alter(item, change, depth + 1) for item in value.flat]
    elif change in _GROWTH:
        new[...] = value * _GROWTH[change] + numpy.where(value.real < 0, -1, 1)
    elif change == "negated":
        new[...] = -value
    elif change == "smaller":
        new[...] = value * 0.4
    elif change == "inverse" and value.dtype.kind == "f":
        numpy.divide(1, value, out=new, where=value != 0)
    return new


def _attributes(value: Any) -> dict[str, Any]:
    if inspect.isroutine(value) or inspect.isclass(value) or inspect.ismodule(value):
        return {}
    slots = [name for kind in type(value).__mro__ for name in getattr(kind, "__slots__", ()) if name[:2] != "__"]
    return {**getattr(value, "__dict__", {}), **{name: getattr(value, name) for name in slots if hasattr(value, name)}}


def _fingerprint(value: Any) -> object:
    try:
        return pickle.dumps(value)
    except Exception:
        return id(value)
