"""What each stage of a study is for."""

from itertools import starmap

from research_swarm.checks.handed_in import claims_of
from research_swarm.contracts.study import HYPOTHESES, SUMMARY_FIGURE
from research_swarm.engine.context import Context
from research_swarm.store import files
from research_swarm.workflows.common import evidence_briefs
from research_swarm.workflows.common.text import join, listed
from research_swarm.workflows.reproduce import briefs, results_briefs, supplying
from research_swarm.workflows.research import derived
from research_swarm.workflows.research.checks import SURVEY


def survey(context: Context) -> str:
    papers = [f"{paper.id}: {paper.title}" for paper in context.papers.values()]
    return join(
        "Find out what is known about the objective: the methods, the usual baselines and protocol, the numbers "
        "that others report, and what is open. The researcher writes literature/survey.md and "
        "literature/evidence.json.",
        evidence_briefs.QUOTED_NUMBERS,
        listed(
            "First a paper-reader of its own for each of these papers writes summaries/<paper>.md and "
            "summaries/<paper>.claims.json, which the survey cites as [@<paper>#C1]",
            papers,
        )
        or "The user gave no papers, so no paper-reader is needed.",
        listed(
            "These papers' files state no authors or no year. For each that is published, the researcher adds a "
            "reference with this very key and title, and the engine takes both from a catalogue",
            (f"{p.id}: {p.title}" for p in context.papers.values() if not (p.authors and p.year)),
        ),
        evidence_briefs.sources(context),
    )


def hypotheses(context: Context) -> str:
    return join(
        f"State what the study will test. From literature/survey.md, the planner writes {HYPOTHESES}, and "
        "notes/hypotheses.md with the reason for each hypothesis and its threshold. The plan comes in the next "
        "stage. Each comparison and each ablation that the objective asks for needs an empirical hypothesis that "
        "could come out false. Once approved they are fixed, deviations and tolerances included. If the objective "
        "asks for nothing measurable, as with a proof or an essay, give only `theoretical_propositions`.",
        listed("Claims that a hypothesis may cite", starmap(briefs.claim_line, claims_of(context).items())),
        briefs.data(context),
        supplying.tables(context),
        briefs.limits(context),
    )


def design(context: Context) -> str:
    return join(
        "Design the study that tests the approved hypotheses: data, splits, methods, baselines, ablations, and the "
        "tables and figures that the paper will need. The planner works from literature/ and notes/, and writes "
        f"plans/plan.md and plans/plan.json. Its `hypotheses` are the `empirical_hypotheses` of {HYPOTHESES}, "
        'copied without any change. A requirement\'s source is "objective", a stored source such as S1, or an '
        "anchor in a paper.",
        briefs.parts(context),
        briefs.data(context),
        supplying.tables(context),
        briefs.limits(context),
    )


def experimentation(context: Context) -> str:
    return join(
        briefs.experiment(context),
        "An ablation is an experiment like any other. Write every number that the paper will need as a metric, since "
        "it can give no others; the engine draws its tables and plots from them. It gathers what the first seed or a "
        "`once` job saves in $OUT_DIR: images into figures/, and "
        "other files into results/.",
    )


def analysis(context: Context) -> str:
    return join(
        briefs.review(context),
        f"Beside the reviewer, the writer writes {derived.ANALYSIS_DRAFT}: what each verdict means, what the ablations "
        "show, other explanations, and the threats to validity. Results appear only as placeholders, never typed.",
        results_briefs.usable(context),
    )


def writing(context: Context) -> str:
    summary = f"; {SUMMARY_FIGURE} plots the verdicts" * bool(context.run.state.results)
    drafts = files.walk(context.workspace, [SURVEY, "plans/plan.md", derived.ANALYSIS_DRAFT, "reviews/review.md"])
    return join(
        "The writer, not the Director, writes the paper as writing/report.md: `# Title`, a paragraph of abstract, "
        "then unnumbered `##` sections for the introduction, related work, method, results, limitations and "
        f"conclusion. Draw on {', '.join(drafts)}. "
        "Results appear only as placeholders, never typed, and a source's number only as its claim's placeholder. "
        "Formulas use the usual commands of amsmath, with no macros. Put each figure, table and plot in a paragraph "
        f"of its own{summary}. The engine builds the PDF, and adds the byline, the table "
        "of verdicts and the references. Further claims and references go into writing/evidence.json, whose "
        "lists may be empty.",
        briefs.argument(context),
        (parts := briefs.parts(context)),
        "Answer each part in the introduction, in an item of a list that begins with its name: `- O1: ...`."
        * bool(parts),
        results_briefs.verdicts(context),
        results_briefs.usable(context),
        evidence_briefs.claims(context),
        briefs.reservations(context),
    )


def dissemination(context: Context) -> str:
    return join(
        f"The writer writes {derived.NOTE_DRAFT}, half a page for someone who finds the release: the question, the "
        "answer, its main limits, and that artifacts/paper.pdf is the paper and `research-swarm verify` checks the "
        "archive. Results appear only as placeholders, never typed. The engine then packs the release.",
        results_briefs.verdicts(context),
        results_briefs.usable(context),
        briefs.reservations(context),
    )
