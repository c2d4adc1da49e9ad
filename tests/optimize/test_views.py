"""What the terminal and the report say of a search's numbers."""

import random
import re
from itertools import count

from rich.console import Console

from research_swarm.cli.search_lines import search_lines
from research_swarm.cli.search_status import facts, tree
from research_swarm.contracts import events as ev
from research_swarm.workflows.optimize.report import write
from research_swarm.workflows.optimize.view import SearchView
from tests.optimize.simulated import simulate


def test_a_seed_that_dominates_the_baseline_is_named_and_does_not_flatten_the_chart(tmp_path):
    executions = count()

    def score(x, seed):
        return 0.0 if next(executions) == 2 else 2.5 + x / 10 + random.Random(seed).random() / 100

    for search in simulate(tmp_path, score, launches=(8,), direction="maximize"):
        write(search.run)
        report, summary = (search.run.root / "report.html").read_text(), SearchView(search.run).summary()
        for shown in (report, summary["caution"], "".join(line.plain for line in facts(search))):
            assert "One seed, at 0, dominates the baseline" in shown
        levels = [float(label) for label in re.findall(r'text-anchor="end">([^<]+)<', report)]
        assert summary["baseline"] < 2.4 < min(levels) < max(levels) < 2.7 and summary["band"][0] > 2.4


def test_the_choice_of_the_winner_is_shown_as_it_is_made_and_each_score_says_what_it_rests_on(tmp_path):
    for search in simulate(tmp_path, lambda x, seed: random.Random(seed).random() / 1e6 - x, launches=(6,)):
        events, best = search.run.journal.read(), search.best
        log = "\n".join(text for event in events for _, text, _ in search_lines(event))
        assert log.count(f"Trial {best.number}, on seed") == 3
        assert log.count(f"Trial {best.number}, on fresh seed") == 12
        steps = {(event.label, event.done) for event in events if isinstance(event, ev.Progress)}
        assert {("shortlist", done) for done in range(1, 13)} <= steps

        with (console := Console(width=400)).capture() as shown:
            console.print(tree(search), *facts(search))
        assert f"#{best.number} {best.reported:.7g} (mean of 12 fresh seeds) ★" in shown.get()
        assert (shown.get().count("(one seed)"), shown.get().count("(one seed; mean of 4 is")) == (2, 3)
        write(search.run)
        mean = sum(best.scores[:4]) / 4
        for text in (log, shown.get(), (search.run.root / "report.html").read_text()):
            assert f"it has the best mean: trial {best.number} has {mean:.7g} on 4 seeds; trial" in text
