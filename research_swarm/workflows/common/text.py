"""The pieces that briefs are put together from."""

from collections.abc import Iterable


def listed(title: str, items: Iterable[str]) -> str:
    """A titled list, or nothing if there are no items."""
    lines = [f"- {item}" for item in items]
    return "\n".join([f"{title}:", *lines]) if lines else ""


def join(*paragraphs: str) -> str:
    return "\n\n".join(filter(None, paragraphs))
