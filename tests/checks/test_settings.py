"""Settings that a script ignores or takes from the paper, and a sentence that names another one."""

from research_swarm.report.prose import problems
from tests.checks.checked_run import refusals
from tests.checks.corpus.project import claim, experiments, measures, plan


def test_a_key_of_the_grid_that_nothing_reads_is_refused(project):
    bench = project(plan(each=["step"]), experiments("error", first={"grid": {"step": [1, 2]}}))
    assert "no script reads that key" in refusals(bench.check("experiment"))[0]
    bench.write(measures("json.loads(os.environ['PARAMS'])['step']\nmetrics = {'error': mean([rng.random()])}"))
    assert refusals(bench.check("experiment")) == []
    assert "first value is at step=1" in problems("With 2 steps, the error is {{error[step=1]}}.", bench.run)[0]
    assert not problems("With 2 steps, it is lower than {{error[step=1]}}. At 2, it is {{error[step=2]}}.", bench.run)


def test_values_that_follow_the_papers_typed_table_are_refused(project):
    table = {10: 0.091, 100: 0.029, 1000: 0.0092}
    cells = [{"row": n, "column": "error", "at": {"n": n}, "value": value} for n, value in table.items()]
    bench = project(claim(value=None, cells=cells), plan(target="mean#C1", claim=None))
    bench.write(experiments("error", first={"grid": {"n": list(table)}}))
    typed = f"paper = {table}[json.loads(os.environ['PARAMS'])['n']]\n"
    bench.write(measures(typed + "metrics = {'error': paper * mean([0.9 + rng.random() / 5])}"))
    assert "the paper's own values, which are typed at experiments/error.py" in refusals(bench.check("experiment"))[0]
    bench.write(measures(typed + "print(paper)\nmetrics = {'error': mean([rng.random()])}"))
    assert refusals(bench.check("experiment")) == []
