"""Whether a cited work exists as it is cited. A catalogue's first hit is often another work, so all is compared."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import partial

from research_swarm.contracts.evidence import Reference
from research_swarm.evidence import catalogues
from research_swarm.evidence.records import Lead, ReferenceCheck
from research_swarm.evidence.sources import SourceStore
from research_swarm.papers.arxiv_ids import parse_id, unversioned
from research_swarm.papers.web import Unavailable

_Lookups = dict[str, Callable[[], list[Lead]]]
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "&": " and "})


def check_reference(reference: Reference, store: SourceStore | None = None) -> ReferenceCheck:
    """Compare title, authors and year with the catalogues, and then with the sources in `store`.

    A DOI or arXiv id, if given, must be that of the work. An outage is never `not found`, and nothing is raised.
    """
    result = partial(ReferenceCheck, key=reference.key)
    arxiv_id = parse_id(reference.arxiv_id or reference.doi or reference.url)
    doi = catalogues.parse_doi(reference.doi or reference.url)
    if (reference.arxiv_id and not arxiv_id) or (reference.doi and not doi) or not _words(reference.title):
        return result(status="not found", detail="Its title, DOI or arXiv id is malformed. Correct it or remove it.")
    outages: list[str] = []
    differences = []
    for name, look_up in _lookups(reference, arxiv_id, doi).items():
        # OpenAlex only stands in for arXiv, and cannot deny a paper: it may list the published version's year.
        if (substitute := bool(arxiv_id) and name != "arXiv") and not outages:
            break
        try:
            works = look_up()
        except Unavailable as error:
            outages.append(f"{name} could not be asked: {error}.")
            continue
        for work in works:
            if not (wrong := _differences(reference, work)):
                detail = f"Title, authors and year agree with {name}."
                return result(status="verified", detail=detail, by=name, record=_record(reference, work))
            if (arxiv_id or doi) and not substitute:
                return result(status="not found", detail=f"For {arxiv_id or doi}, {name} has {wrong}. Correct it.")
            if _same_title(reference.title, work.title):
                differences.append(f"For that title, {name} has {wrong}.")
    # An id that every catalogue denies is wrong, whatever a stored page says.
    for work in _stored(reference, store) if store and (outages or not (arxiv_id or doi)) else ():
        if not (wrong := _differences(reference, work)):
            detail = f"Title, authors and year agree with the stored source {work.service}."
            return result(status="verified", detail=detail, by=work.service, record=_record(reference, work))
        differences.append(f"The stored source {work.service} has {wrong}.")
    if outages:
        return result(status="could not check", detail=" ".join([*outages, *differences[:2]]))
    nothing = f"No catalogue lists {arxiv_id or doi or 'that title'}."
    return result(
        status="not found", detail=f"{' '.join(differences[:2]) or nothing} Correct it, fetch it or remove it."
    )


def _lookups(reference: Reference, arxiv_id: str | None, doi: str) -> _Lookups:
    if arxiv_id:
        return {
            "arXiv": partial(catalogues.arxiv_by_id, arxiv_id),
            "OpenAlex": partial(catalogues.openalex_by_doi, f"10.48550/arxiv.{unversioned(arxiv_id)}"),
        }
    if doi:
        return {
            "Crossref": partial(catalogues.crossref_by_doi, doi),
            "OpenAlex": partial(catalogues.openalex_by_doi, doi),
        }
    return {
        "Crossref": partial(catalogues.search_crossref, " ".join([reference.title, *reference.authors[:1]]), 10),
        "arXiv": partial(catalogues.arxiv_by_title, reference.title),
        "OpenAlex": partial(catalogues.openalex_by_title, reference.title),
    }


def _stored(reference: Reference, store: SourceStore) -> Iterator[Lead]:
    """The sources of that title. Where one states no authors or year, those cited count if its opening prints them."""
    for source in store.all().values():
        if _same_title(reference.title, source.title):
            opening = " ".join(_words(store.text(source.id)[:4000]))
            printed = [name for name in _named(reference) if re.search(rf"\b{_name(name)[0]}(?![a-z])", opening)]
            dated = re.search(rf"\b{reference.year}\b", opening)
            yield Lead(
                service=source.id,
                title=source.title,
                url="" if source.kind == "file" else source.address,
                authors=source.authors or printed,
                year=source.year or (reference.year if dated else None),
            )


def _differences(reference: Reference, work: Lead) -> str:
    """What the record says where the reference says otherwise; empty if they agree."""
    wrong = []
    if not _same_title(reference.title, work.title):
        wrong.append(f"the title {work.title!r}")
    cited = _named(reference)
    first_agrees = _same_person(cited[0], work.authors[0]) if cited and work.authors else not (cited or work.authors)
    if not first_agrees or not all(any(_same_person(name, real) for real in work.authors) for name in cited):
        wrong.append(f"the authors {', '.join(work.authors[:12])}" if work.authors else "none of those authors")
    if reference.year not in (work.year, *work.other_years):
        wrong.append(f"the year {work.year}" if work.year else "no such year")
    return " and ".join(wrong)


def _record(reference: Reference, work: Lead) -> Reference:
    kept = work.model_dump(include={"title", "authors", "venue", "doi", "arxiv_id", "url"})
    return Reference(key=reference.key, year=reference.year, **kept)


def _words(text: str) -> list[str]:
    letters = unicodedata.normalize("NFKD", re.sub(r"\\\W|[{}]", "", text).casefold().translate(_PLAIN_LETTERS))
    return re.findall(r"[^\W_]+", "".join(letter for letter in letters if not unicodedata.combining(letter)))


def _same_title(one: str, other: str) -> bool:
    """Equal but for case, accents and punctuation, or for a subtitle that one of them leaves out."""
    shorter, longer = sorted((one, other), key=lambda title: len("".join(_words(title))))
    main = re.split(r":\s|\s[-–—]\s", longer)[0]
    return "".join(_words(shorter)) in ("".join(_words(longer)), "".join(_words(main)))


def _named(reference: Reference) -> list[str]:
    names = (re.sub(r"(?i),?\s*\b(?:et\.? al\.?|(?:and )?others)$", "", name.strip()) for name in reference.authors)
    return [name for name in names if _words(name)]


def _name(name: str) -> tuple[str, list[str]]:
    """The last word of the family name, and the other words, from `A. B. Family`, `Family, A.` or `Family AB`."""
    name = re.sub(r",? (?:Jr|Sr)\.?$", "", name)
    if initials := re.fullmatch(r"(.*[a-z]) ((?:[A-Z]\.?){1,3})", name):
        name = f"{initials[1]}, {' '.join(initials[2])}"
    family, _, given = name.partition(",")
    *others, last = _words(family) or _words(name)
    return last, [*_words(given), *others]


def _same_person(cited: str, real: str) -> bool:
    family, others = _name(cited)
    words = _words(real)
    if family not in words:
        return "".join(_words(cited)) == "".join(words)
    words.remove(family)
    return not others or not words or any(a.startswith(b) or b.startswith(a) for a in others for b in words)
