"""All that prose may refer to: quantities, things to cite, and figures."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self
from urllib.parse import unquote

from research_swarm.checks.sources import evidence_files, reference_checks, stored_sources
from research_swarm.contracts.errors import Refusal, listing
from research_swarm.contracts.evidence import Reference
from research_swarm.contracts.handins import CLAIMS, Claim, Claims, Plan
from research_swarm.contracts.outcome import Outcome
from research_swarm.contracts.paper import Anchor, Paper
from research_swarm.contracts.results import Results
from research_swarm.contracts.study import SUMMARY_FIGURE
from research_swarm.lab.receipts import FOLDER
from research_swarm.report import markup, statements
from research_swarm.report.exhibits.gallery import Gallery
from research_swarm.report.placeholders import Filled, Quantity, fill, parts_of
from research_swarm.report.run_values import RunValues
from research_swarm.store import handins
from research_swarm.store.run import Run

if TYPE_CHECKING:
    from research_swarm.evidence import ReferenceCheck, StoredSource

_PLACES = {"eq": "Eq.", "alg": "Algorithm", "table": "Table", "fig": "Figure", "sec": "Section", "page": "page"}


@dataclass(frozen=True)
class Citable:
    """An entry of the list of references."""

    work: Reference
    detail: str = ""
    status: str = ""
    """`verified`, `could not check` or `not found`; nothing for one of the run's papers."""
    basis: str = ""
    """What the status rests on."""

    @property
    def title(self) -> str:
        return self.work.title

    @property
    def url(self) -> str:
        return self.work.url

    @property
    def entry(self) -> str:
        """Its line in a list of references."""
        parts = [part for part in (self.title, self.detail) if part]
        return " ".join([*(part if part[-1] in ".?!" else f"{part}." for part in parts), self.url]).strip()


def place(anchor: str) -> str:
    """`Table 2` for `hll#table-2`, and nothing for a whole paper."""
    label = anchor.partition("#")[2]
    kind, _, number = label.partition("-")
    return f"{_PLACES[kind]} {number}" if kind in _PLACES else label


def _line(authors: Sequence[str], *facts: object) -> str:
    named = ", ".join(authors[:3]) + " et al." * (len(authors) > 3)
    return ", ".join(str(fact) for fact in (named, *facts) if fact)


def _measured(results: Results, plan: Plan | None) -> dict[str, Quantity]:
    """Each metric, and under a hypothesis's id its target, tolerance and paired differences. A metric's name wins."""
    first = {hypothesis.id: hypothesis.metric for hypothesis in plan.hypotheses} if plan else {}
    series = {j.id: (j.difference, first[j.id]) for j in results.hypotheses if j.difference and j.id in first}
    series |= {name: (metric, name) for name, metric in results.metrics.items()}
    found = {
        f"{h.id}.{part}": Quantity(value, hypothesis=h.id)
        for h in (plan.hypotheses if plan else ())
        for part, value in (("target", h.target), ("tolerance", h.tolerance))
        if isinstance(value, float)
    }
    for name, (metric, origin) in series.items():
        found |= {f"{name}.{part}": Quantity(value, origin) for part, value in parts_of(metric).items()}
    return found | {name: Quantity(metric.mean, origin) for name, (metric, origin) in series.items()}


def _of_paper(paper: Paper, check: "ReferenceCheck | None") -> Citable:
    """A file often states no authors or year. A catalogue's record of it then gives them."""
    if check and check.status == "verified" and (record := check.record):
        paper = paper.model_copy(update={"authors": paper.authors or record.authors, "year": paper.year or record.year})
    key = re.sub(r"^[^A-Za-z0-9]|[^A-Za-z0-9.-]", lambda match: f"u{ord(match[0]):x}", paper.id)
    work = Reference(key=key, title=paper.title or paper.id, authors=paper.authors, year=paper.year)
    return Citable(work, _line(paper.authors, paper.year, paper.source))


def _of_source(source: "StoredSource") -> Citable:
    url, file = ("", source.address) if source.kind == "file" else (source.address, "")
    work = Reference(key=source.id, title=source.title, authors=source.authors, year=source.year, url=url)
    what = {"web": "Fetched", "abstract": "Only its abstract was fetched", "file": "A file that was given"}[source.kind]
    basis = f"{what}, and stored as {source.id} on {source.fetched_at:%Y-%m-%d at %H:%M} UTC; SHA-256 {source.sha256}."
    return Citable(work, _line(source.authors, source.year, file), "verified", basis)


def _of_reference(reference: Reference, check: "ReferenceCheck | None") -> Citable:
    # The engine has not seen what an unconfirmed address holds, so it links none.
    work = (check and check.record) or reference.model_copy(update={"url": ""})
    status, basis = (check.status, check.detail) if check else ("could not check", "It has not been looked up.")
    return Citable(work, _line(work.authors, work.venue, work.year), status, basis)


@dataclass(frozen=True)
class Sources:
    papers: dict[str, Paper]
    claims: dict[str, Claim]
    """By `<paper>#<id>` or `<source>#<id>`."""
    quantities: dict[str, Quantity]
    citables: dict[str, Citable]
    """What `[@key]` may name, by key."""
    figures: dict[str, str]
    """Name to path under the workspace."""
    stored: dict[str, "StoredSource"]
    run_values: RunValues
    gallery: Gallery

    @classmethod
    def of(cls, run: Run, outcomes: Sequence[Outcome] = ()) -> Self:
        """`outcomes` are those of checks that are not in the journal yet."""
        from research_swarm.papers import load_papers

        papers, stored = load_papers(run.workspace / "papers"), stored_sources(run)
        checks = reference_checks([*run.state.outcomes, *outcomes])
        citables = {key: _of_paper(paper, checks.get(key)) for key, paper in papers.items()}
        citables |= {key: _of_source(source) for key, source in stored.items()}
        claims: dict[str, Claim] = {}
        for paper in papers:
            if read := handins.load_if_valid(run.workspace, CLAIMS.replace("<paper>", paper), Claims):
                claims |= {f"{paper}#{claim.id}": claim for claim in read.claims}
        for evidence in evidence_files(run).values():
            for claim in (claim for claim in evidence.claims if claim.source in stored):
                claims.setdefault(claim.key, claim.as_claim())
            for reference in evidence.references:
                citables.setdefault(reference.key, _of_reference(reference, checks.get(reference.key)))
        quantities = {key: Quantity(c.value, claim=key) for key, c in claims.items() if c.value is not None}
        results, found = run.state.results, RunValues(run, claims)
        if results:
            quantities = _measured(results, found.plan) | quantities
        figures = dict(results.figures) if results else {}
        if (measured := run.state.measured) and SUMMARY_FIGURE in run.state.stages[measured.stage].files:
            figures[SUMMARY_FIGURE] = SUMMARY_FIGURE
        return cls(papers, claims, quantities, citables, figures, stored, found, Gallery(found))

    def fill(self, placeholder: str) -> Filled:
        """Raises `Refusal` with what to write instead."""
        name, _, part = placeholder.rpartition(".")
        if part == "verdict" and any(hypothesis.id == name for hypothesis in self.run_values.hypotheses):
            judged = self.run_values.judged.get(name)
            return Filled(judged.verdict if judged else "not measured", (), (), name, f"The verdict on {name}")
        if stated := re.fullmatch(r"(\S.{0,79}?)\s+stated", placeholder):
            return Filled(stated[1], (), (), stated=True)
        if statements.is_statement(placeholder):
            return statements.check(placeholder, self.quantities, self.run_values)
        return fill(placeholder, self.quantities, self.run_values)

    def cited_in(self, text: str) -> Self:
        """With only the citables that `text` cites or takes a value from, in the order of their first mention."""
        names = []
        for token in markup.walk(markup.parser().parse(text)):
            if token.type == "citation":
                names += [key.partition("#")[0] for key, _ in markup.cited(token.content)]
            elif token.type == "image":
                names.append(unquote(str(token.attrs["src"])).rpartition("#")[0])
            elif token.type == "exhibit_open":
                names += [h.cited.partition("#")[0] for h in self.run_values.hypotheses if h.cited]
            elif token.type in ("placeholder", *markup.MATHS):
                names += [key.partition("#")[0] for key in self.claims if key in token.content]
        return replace(self, citables={name: self.citables[name] for name in names if name in self.citables})

    def unquoted(self, name: str) -> bool:
        """Whether it is a stored source that no claim quotes, and so cannot be cited yet."""
        return name in self.stored and not any(claim.startswith(f"{name}#") for claim in self.claims)

    def cite(self, key: str) -> tuple[str, str]:
        """The citable thing and the place in it that `key` names. Raises `Refusal` if there is none."""
        name, _, part = key.partition("#")
        if name not in self.citables:
            usable = ", ".join(f"[@{other}]" for other in self.citables) or "nothing"
            raise Refusal(f"Only what this run has read can be cited: {usable}.")
        if self.unquoted(name):
            raise Refusal(f"No claim quotes {name}. Add one to your evidence.json, and cite it as [@{name}#<its id>].")
        if part and key not in self.claims and not (name in self.papers and self.papers[name].find(part)):
            raise Refusal(f"{name} has no anchor or claim {part}. Cite one that it has, or just [@{name}].")
        return name, part

    def figure_note(self, name: str) -> str:
        """What follows a caption, so that no paper's figure is taken for ours, nor one seed's for the means."""
        if name not in self.figures and (part := self._printed_part(name)):
            title = self.papers[name.partition("#")[0]].title
            return f" (Not our result: {place(f'#{part.id}')} as printed in the paper “{title}”.)"
        results = self.run_values.results
        of_all = len(results.seeds) < 2 or name in (SUMMARY_FIGURE, *results.once_figures)
        notes = [f"From the first of {len(results.seeds)} seeds only."] * (not of_all)
        if self.run_values.is_exploratory(self.figures.get(name, "").removeprefix(f"{FOLDER}/").partition("/")[0]):
            notes.append("Exploratory.")
        return f" ({' '.join(notes)})" if notes else ""

    def figure(self, name: str) -> str:
        """The path under the workspace of an experiment's figure or a paper's. Raises `Refusal` if there is none."""
        if name in self.figures:
            return self.figures[name]
        if part := self._printed_part(name):
            return f"papers/{name.partition('#')[0]}/{part.image}"
        if "#" in name:
            raise Refusal(f"No paper has a picture of that part. Those that have one: {listing(self.printed_parts)}.")
        usable = f"Use one of: {listing(self.figures)}." if self.figures else "There are none, so remove it."
        raise Refusal(f"No experiment saved a figure of that name. {usable}")

    @property
    def printed_parts(self) -> list[str]:
        """The papers' own figures and tables, of which there is a picture."""
        found = ((key, part) for key, paper in self.papers.items() for part in paper.anchors if part.image)
        return [f"{key}#{part.id}" for key, part in found if part.id.startswith(("fig-", "table-"))]

    def _printed_part(self, anchor: str) -> Anchor | None:
        name, _, label = anchor.partition("#")
        part = self.papers[name].find(label) if name in self.papers else None
        return part if part and part.image else None
