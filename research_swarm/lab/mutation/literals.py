"""Mutants of the numbers that are typed in a job's files: a value that should be measured, or a fixed seed."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from research_swarm.lab.mutation.mutants import Mutant

NUDGE = 1.03125
"""The factor by which a typed number is changed. A value that is that number changes by the same."""
_NUMBER = re.compile(r"(?<![\w.])(?P<number>(?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)(?![\w.])")
_SEED = re.compile(
    r"(?:(?:seed|random_state)(?: *: *int)?[\"']? *[=:]|(?:seed\w*|default_rng|random(?:state)?|key|pcg64|srand)\("
    r"|seed[\"'],(?: *type=int,)? *(?:default=)?)"
    r" *(?P<number>\d+)(?![\w.])",
    re.IGNORECASE,
)
_NAMED_SEED = re.compile(
    r"(?<!def )\b(?:\w*seed|default_rng|Random|RandomState|PRNGKey|PCG64|SeedSequence)\((?:seed=)?"
    r"(?P<number>[A-Za-z_][\w.]*(?:\[[^\]]+\])?(?=\)))"
)
_LARGEST_READ = 2**20


def typed_values(workspace: Path, names: Iterable[str], values: Iterable[float]) -> list[Mutant]:
    """The files, with each number nudged that is one of the values, or is one as a percentage or a fraction."""
    forms = {f"{abs(value) * scale:.7g}" for value in values for scale in (1, 100, 0.01)}

    def nudged(text: str) -> str | None:
        number = float(text.replace("_", ""))
        return repr(number * NUDGE) if f"{number:.7g}" in forms else None

    return list(_mutants(workspace, names, _NUMBER, nudged)) if forms else []


def typed_table(workspace: Path, names: Sequence[str], cells: Iterable[float]) -> list[Mutant]:
    """As `typed_values`, if most cells are typed. One or two, or a round number, may as well be a setting."""
    odd = {cell for cell in cells if float(f"{cell:.1g}") != cell and cell != int(cell)}
    typed = [cell for cell in sorted(odd)[:50] if typed_values(workspace, names, [cell])]
    return typed_values(workspace, names, odd) if len(typed) > max(2, min(len(odd), 50) / 2) else []


def fixed_seeds(workspace: Path, names: Iterable[str]) -> list[Mutant]:
    """The files, with another number for each seed that is typed in them."""
    return list(_mutants(workspace, names, _SEED, lambda text: str(int(text) + 1)))


def named_seeds(workspace: Path, names: Iterable[str]) -> list[Mutant]:
    """The files, with one added to each seed that a generator is given by name."""
    return list(_mutants(workspace, names, _NAMED_SEED, lambda text: f"1 + {text}"))


def _mutants(
    workspace: Path, names: Iterable[str], pattern: re.Pattern[str], other: Callable[[str], str | None]
) -> Iterator[Mutant]:
    """A mutant's description is the place of its first change. Each pattern ends with its number."""

    def changed(match: re.Match[str]) -> str:
        return match[0].removesuffix(match["number"]) + (other(match["number"]) or match["number"])

    for name in (name for name in names if (workspace / name).stat().st_size <= _LARGEST_READ):
        try:
            text = (workspace / name).read_text(encoding="utf-8")
        except UnicodeDecodeError:
            continue
        if first := next((match for match in pattern.finditer(text) if other(match["number"])), None):
            line, (folder, _, file) = text.count("\n", 0, first.start()) + 1, name.partition("/")
            yield Mutant(file, pattern.sub(changed, text), f"{name}:{line}", folder=folder)
