"""The errors that are not ours. Anything else is a bug, and keeps its traceback."""

from collections.abc import Iterable


class UserError(Exception):
    """Bad input or set-up. The message names the cause and the fix."""


class Refusal(Exception):
    """A model's mistake. The message goes back to it, so it says what to change."""


class NotChecked(Exception):
    """A check or an action lacks what it works on. The message is the reason that the report gives."""


class Paused(Exception):
    """The run cannot go on now, and can be resumed: an unanswered gate, the budget, the model's service."""


class Interrupted(Exception):
    """Work in a thread was abandoned because the run is stopping."""


def listing(names: Iterable[str], most: int = 30) -> str:
    """Names for a message."""
    found = list(names)
    return ", ".join(found[:most]) + (f" and {len(found) - most} more" if len(found) > most else "") or "none"
