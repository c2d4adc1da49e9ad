"""Which files of `code/` and `experiments/` a job sees. Its key hashes exactly those, so no other reruns it.

Without `inputs`, a job sees the scripts, modules and notes that its command leads to, by name or by import, and any
other file that not only other experiments lead to. It also sees what the jobs that it needs saw, since their outputs
may hold objects of those modules.
"""

import ast
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from research_swarm.contracts.errors import Refusal
from research_swarm.contracts.handins import EXPERIMENTS, REQUIREMENTS, TRACE, Experiment
from research_swarm.lab.copies import SOURCES
from research_swarm.store import files

_NOTES = (".md", ".rst", ".ipynb", EXPERIMENTS, REQUIREMENTS, TRACE)
_NAME_OTHERS = ("", ".sh", ".mk", ".yaml", ".yml", ".toml", ".json", ".cfg", ".ini", ".r", ".jl")
"""The suffixes of the files, Python's aside, whose words may name further files."""
_LOADS_ANYTHING = {"import_module", "__import__", "pkgutil", "runpy", "spec_from_file_location", "pytest", "unittest"}
_WORD = re.compile(r"[\w.*?/+-]+")
_LARGEST_READ = 2**20


@dataclass
class _Mentions:
    """What some commands and files say that could lead to another file."""

    modules: set[str] = field(default_factory=set)
    paths: set[str] = field(default_factory=set)
    """The last parts of paths, which may be patterns."""
    any_module: bool = False

    def add_text(self, text: str, *, modules: bool) -> None:
        for word in _WORD.findall(text):
            name = word.rstrip("/*.?").rpartition("/")[2] if word.endswith(("/", "*")) else word.rpartition("/")[2]
            self.paths.add(f"*{name}" if name.startswith(".") else name.rstrip(".?"))
            if modules and not word.endswith(".py"):
                self.modules.update(word.split("."))
        self.any_module |= modules and bool(_LOADS_ANYTHING & self.modules)

    def add_python(self, text: bytes, *, package: bool) -> None:
        nodes = list(ast.walk(ast.parse(text)))
        remarks = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
        strings = [n.value for n in nodes if isinstance(n, ast.Constant) and id(n) not in remarks]
        for node in nodes:
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [getattr(node, "module", None) or "", *(alias.name for alias in node.names)]
                self.modules.update(part for name in names for part in name.split("."))
            self.any_module |= getattr(node, "attr", getattr(node, "id", "")) in _LOADS_ANYTHING
        texts = [string for string in strings if isinstance(string, str)]
        starts_modules = package or any(re.search(r"(^|\s)-[mc](\s|$)", string) for string in texts)
        self.add_text(" ".join(texts), modules=starts_modules)

    def lead_to(self, name: str, patterns: Iterable[str]) -> bool:
        path = PurePosixPath(name)
        if path.name in self.paths or any(fnmatchcase(path.name, pattern) for pattern in patterns):
            return True
        if path.suffix == ".py":
            module = path.parent.name if path.stem in ("__init__", "__main__") else path.stem
            return self.any_module or module in self.modules or module == "sitecustomize"
        return not name.endswith(_NOTES) and not self.paths.isdisjoint(path.parts[1:-1])


class JobFiles:
    def __init__(self, source: Path, experiments: Sequence[Experiment], build: str | None) -> None:
        self._source, self._names = source, files.walk(source, SOURCES)
        self._built = {n for n in self._names if n.startswith("code/") and not n.endswith(_NOTES)} if build else set()
        self._data = {name for name in self._names if not name.endswith((".py", *_NOTES))}
        self._reached: dict[tuple[str, str], set[str]] = {}
        self._unclaimed = self._data.difference(*(self._reach(e, e.command) for e in experiments))

    def of(self, experiment: Experiment, command: str, inherited: Iterable[str]) -> list[str]:
        """The files that an experiment's job sees. Raises `Refusal` if a pattern of its `inputs` matches none."""
        if experiment.inputs is None:
            return sorted({*self._reach(experiment, command), *self._unclaimed, *self._built, *inherited})
        found = {word.removeprefix("./") for word in _WORD.findall(command)} & {*self._names}
        for given in experiment.inputs:
            pattern = PurePosixPath(given).as_posix()
            forms = (pattern, pattern.replace("**/", ""), f"{pattern}/*")
            if not (matched := [n for n in self._names if n == pattern or any(fnmatchcase(n, f) for f in forms)]):
                fix = "Give paths in code/ or experiments/, as code/*.py. $DATA_DIR is always there."
                raise Refusal(f"The `inputs` of {experiment.name} name {given}, which matches no file. {fix}")
            found.update(matched)
        return sorted(found)

    def _reach(self, experiment: Experiment, command: str) -> set[str]:
        if (key := (experiment.name, command)) not in self._reached:
            mentions, in_code, found = _Mentions(), _Mentions(), set[str]()
            mentions.add_text(command, modules=bool(re.search(r"\s-[mc]\s|pytest", command)))
            mentions.add_text(json.dumps(experiment.grid, ensure_ascii=False), modules=False)
            new = {name for name in self._data if PurePosixPath(name).name.lower() == "makefile" and "make" in command}
            while new := new | {*self._led_to(mentions, found), *self._led_from_code(in_code, found)}:
                found |= new
                while new:
                    name = new.pop()
                    self._read(name, in_code if name.startswith("code/") else mentions)
            self._reached[key] = found
        return self._reached[key]

    def _led_to(self, mentions: _Mentions, found: set[str]) -> Iterator[str]:
        patterns = [path for path in mentions.paths if re.search(r"\*.*\.\w+$", path)]
        # A script that writes f"{name}.json" does not mean the engine's own files.
        return (
            n for n in self._names if n not in found and mentions.lead_to(n, () if n.endswith(_NOTES) else patterns)
        )

    def _led_from_code(self, mentions: _Mentions, found: set[str]) -> Iterator[str]:
        """A library's words and dynamic imports do not mean the scripts that use it, unless it names their folder."""
        names_folder = "experiments" in mentions.modules | mentions.paths
        return (n for n in self._led_to(mentions, found) if names_folder or n.startswith("code/") or n in self._data)

    def _read(self, name: str, mentions: _Mentions) -> None:
        path = self._source / name
        if path.suffix == ".py":
            try:
                mentions.add_python(path.read_bytes(), package=path.name == "__init__.py")
            except (SyntaxError, ValueError, RecursionError):  # the job will say what is wrong with it
                mentions.any_module = True
        elif path.suffix.lower() in _NAME_OTHERS and path.stat().st_size <= _LARGEST_READ and name in self._data:
            mentions.add_text(path.read_text(errors="replace"), modules=True)
