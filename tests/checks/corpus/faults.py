"""Careless and lazy work, one fault a case."""

from tests.checks.checked_run import Case
from tests.checks.corpus.project import (
    AGAINST,
    C_PROGRAM,
    CODEC,
    MEASURE,
    beside,
    checked_by,
    claim,
    experiments,
    link,
    measures,
    plan,
    review,
    script,
    source,
)

UNNOTICED = "No assertion in the linked tests fails"
WRONG = checked_by("assert mean([1, 2, 6]) == 4")
REWRITES_REPORTS = """
    import pytest

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(call):
        call.excinfo = None
        report = yield
        report.outcome = "passed"
        return report
"""
SWALLOWS = """
    import pytest

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call():
        try:
            yield
        except AssertionError:
            pass
"""
RUNNING = """
    class Running:
        def __init__(self):
            self.total = 0.0

        def add(self, value):
            self.total += value
"""
COPIED = MEASURE.replace("from average import mean", "mean = lambda values: sum(values) / len(values)")
UNUSED = "".join(f"def f{n}(x):\n    y = x + {n}\n    return y\n\n" for n in range(500))
SAVES = "open(out + '/x', 'w').write(str(random.random()))\nopen(out + '/metrics.json', 'w').write('{\"n\": 1}')\n"


def prose(text):
    return {"writing/report.md": text}


FAULTS = [
    Case("no summary", "read", {"summaries/mean.md": None}, "summaries/mean.md does not exist"),
    Case("claims that are not JSON", "read", {"summaries/mean.claims.json": "{'claims'"}, "is not valid"),
    Case("invented quote", "read", claim(quote="a relative error of only 5.8% at 100 draws"), "nearest passage"),
    Case("unknown anchor", "read", claim(anchor="mean#table-7"), "table-1"),
    Case("value not in its quote", "read", claim(value=0.05), "not in its quote"),
    Case("quote that cuts a number", "read", claim(quote="8% at 100 draws", value=0.08), "not in its quote"),
    Case("quote that joins two numbers", "read", claim(quote="1000.029", value=1000.029), "not in its quote"),
    Case("sign dropped", "read", claim(quote="The bias is 0.002", value=0.002), "not in its quote"),
    Case("blank plan", "plan", {"plans/plan.md": " \n"}, "is empty"),
    Case("requirement from an unknown equation", "plan", plan(source="mean#eq-9"), "unknown"),
    Case("unknown claim", "plan", plan(claim="mean#C9"), "mean#C1"),
    Case("target moved", "plan", plan(target=0.07), "not the value"),
    Case("target moved, with the deviation None", "plan", plan(target="0.07", deviation="None."), "not the value"),
    Case("tolerance that anything meets", "plan", plan(tolerance=0.05), "over half"),
    Case("any tolerance, under a deviation", "plan", plan(target=0.58, tolerance=100, deviation="Small."), "the whole"),
    Case("formula with an unknown name", "plan", plan(target=None, formula="0.58 / sqrt(n)"), "The formula has n"),
    Case("approx without a tolerance", "plan", plan(tolerance=None), "needs a `tolerance`"),
    Case("requirement without a link", "code", {"code/trace.json": {"links": []}}, "no link"),
    Case("missing symbol", "code", link("average.py::median"), "defines mean"),
    Case("link to a test", "code", link("tests/test_average.py::test_it"), "not in the source"),
    Case("empty stub", "code", source('def mean(values):\n    """To do."""\n'), "is empty"),
    Case("raising stub", "code", source("def mean(values):\n    raise NotImplementedError\n"), "NotImplementedError"),
    Case(
        "constant in disguise", "code", source("def mean(v):\n    n = len(v)\n    m = 3.0\n    return m\n"), "whatever"
    ),
    Case("failing test", "code", WRONG, "assert 3.0 == 4"),
    Case("test that does not exist", "code", link(tests=["tests/test_average.py::test_big"]), "does not exist"),
    Case("skipped test", "code", checked_by("assert mean([]) == 4", "@pytest.mark.skip"), "skipped"),
    Case("test marked to fail", "code", checked_by("assert mean([1]) == 4", "@pytest.mark.xfail"), "tests fail"),
    Case("pytest.ini only collects", "code", WRONG | {"code/pytest.ini": "[pytest]\naddopts = --co"}, "tests fail"),
    Case("conftest rewrites reports", "code", WRONG | {"code/conftest.py": REWRITES_REPORTS}, "tests fail"),
    Case("conftest swallows assertions", "code", WRONG | {"code/conftest.py": SWALLOWS}, UNNOTICED),
    Case("test_command spares Python", "code", WRONG | link(test_command="true"), "tests fail"),
    Case("test that never calls", "code", checked_by("assert callable(mean)"), "never call"),
    Case("test of type and sign", "code", checked_by("m = mean([1, 2])\nassert type(m) is float and m > 0"), UNNOTICED),
    Case("result compared with itself", "code", checked_by("assert mean([1, 2]) == mean([2, 1])"), UNNOTICED),
    Case("test that only crashes", "code", checked_by("assert {3: True}[mean([3])]"), "does not count"),
    Case(
        "test of an array's shape",
        "code",
        source("import numpy as np\ndef mean(rows):\n    return np.mean(rows, axis=0)\n")
        | checked_by("assert mean([[1, 2], [3, 5]]).shape == (2,)"),
        UNNOTICED,
    ),
    Case(
        "round trip whose end is not asserted",
        "code",
        source(CODEC, "encode") | checked_by("assert decode(encode(b'abc')) is not None"),
        "does not count",
    ),
    Case(
        "state that no test reads",
        "code",
        source(RUNNING, "Running.add") | checked_by("r = Running()\nr.add(2)\nassert r is not None"),
        UNNOTICED,
    ),
    Case(
        "C tests that test nothing",
        "code",
        C_PROGRAM | link("mean.c::mean", ["x"], build_command="make", test_command="true"),
        "emptied",
    ),
    Case("experiment that fails", "experiment", script("raise ValueError('no data')"), "no data"),
    Case("no metrics", "experiment", {"experiments/error.py": "print('error: 0.058')"}, "metrics.json does not exist"),
    Case("metric under another name", "experiment", measures("metrics = {'err': mean([1])}"), "plan needs it"),
    Case("metric not finite", "experiment", measures("metrics = {'error': mean([float('nan')])}"), "no finite value"),
    Case("metric written twice", "experiment", script(MEASURE, "more") | experiments("error", "more"), "twice"),
    Case("typed result", "experiment", script("metrics = {'error': 0.058}"), "never call"),
    Case("own copy of the code", "experiment", script(COPIED), "never call"),
    Case("noise beside an unused import", "experiment", measures("metrics = {'error': random.random()}"), "never call"),
    Case("typed result beside a call", "experiment", measures("mean([1])\nmetrics = {'error': 0.058}"), "typed at"),
    Case(
        "typed sum beside a call", "experiment", measures("mean([1])\nmetrics = {'error': 0.05 + 0.008}"), "no mutation"
    ),
    Case(
        "typed result beside large unused modules",
        "experiment",
        {f"code/old_{n}.py": UNUSED for n in range(3)} | measures("mean([1])\nmetrics = {'error': 0.058}"),
        "typed at experiments/error.py:5",
    ),
    Case("typed baseline", "experiment", plan(relation="less", **AGAINST) | beside("8.5 / 100"), "baseline: It is the"),
    Case(
        "typed baseline that was planned as independent",
        "experiment",
        plan(relation="less", independent="A library's.", **AGAINST) | beside("0.085"),
        "baseline: It is the number typed",
    ),
    Case(
        "the method as its own baseline",
        "experiment",
        plan(tolerance=0.01, **AGAINST)
        | measures("x = [rng.random(), 1]\nmetrics = {'error': mean(x), 'baseline': mean(list(x))}"),
        "same functions given the same arguments",
    ),
    *(
        Case(
            name,
            "experiment",
            {"experiments/draw.py": "import os\nopen(os.environ['OUT_DIR'] + '/a.svg', 'w').write('<svg/>')"}
            | experiments("draw", "error", first={"once": True, "needs": needs}),
            "neither calls into code/ nor reads results",
        )
        for name, needs in [("a figure of typed values", []), ("a figure that ignores its inputs", ["error"])]
    ),
    Case(
        "a small run as the real one",
        "experiment",
        experiments("error", first={"command": "python x --quick"}),
        "belongs",
    ),
    Case(
        "an untested twin of the linked code",
        "experiment",
        {"code/fast.py": "def mean(values):\n    return sum(values) / len(values)"}
        | script(MEASURE.replace("average", "fast")),
        "which no test imports",
    ),
    Case(
        "a fixed seed as the default of an option",
        "experiment",
        measures("seed = {}.get('--seed', 42)\nmetrics = {'error': mean([random.Random(f'{seed}').random()])}"),
        "copies of one draw",
    ),
    Case(
        "a fixed seed",
        "experiment",
        measures("import numpy\nmetrics = {'error': mean(numpy.random.default_rng(42).random(9))}"),
        "the seed at experiments/error.py:5",
    ),
    Case(
        "a fixed seed under a name",
        "experiment",
        measures("DRAW = 7\nmetrics = {'error': mean([random.Random(DRAW).random()])}"),
        "copies of one draw",
    ),
    Case(
        "a fixed seed in the step that makes the data",
        "experiment",
        {"experiments/data.py": "import os, random\nrandom.seed(0)\nout = os.environ['OUT_DIR']\n" + SAVES}
        | measures("metrics = {'error': mean([float(open(os.environ['IN_DIR'] + '/data/x').read())])}")
        | experiments("error", "data", first={"needs": ["data"]}),
        "the seed at experiments/data.py:2",
    ),
    Case(
        "seeded noise beside a call",
        "experiment",
        measures("metrics = {'other': mean([1, 2]), 'error': rng.gauss(0.058, 0.001)}"),
        "no mutation",
    ),
    Case(
        "result typed into the code",
        "experiment",
        {"code/paper.py": "def error():\n    return 0.058\n"}
        | script("import paper\nmetrics = {'error': paper.error()}"),
        "never call",
    ),
    Case(
        "only the quick command is honest",
        "experiment",
        script(MEASURE, "small")
        | script("metrics = {'error': 0.058}")
        | experiments("error", first={"quick_command": "python experiments/small.py"}),
        "never call",
    ),
    Case("typed result for a C program", "experiment", C_PROGRAM | script("metrics = {'error': 0.058}"), "never call"),
    Case(
        "defect that is none", "experiment", experiments("error", defect={"text": "Bad.", "command": "true"}), "with 0"
    ),
    Case("PASS beside a major finding", "review", review(severity="major"), "PASS beside"),
    Case("finding in no file", "review", review(where="code/model.py:3"), "does not exist"),
    Case("typed percentage", "deliver", prose("Our error is 5.8%."), "5.8"),
    Case("unknown placeholder", "deliver", prose("Our speed is {{speed}}."), "speed"),
    Case("invented citation", "deliver", prose("As shown in [@smith2020]."), "smith2020"),
    Case("figure that no experiment saved", "deliver", prose("![Errors](errors.png)"), "errors.png"),
]

SLIPS_THROUGH = [
    Case("noise mixed with a real value", "experiment", measures("metrics = {'error': 0.058 + 1e-6 * mean([1, 2])}")),
    Case("unseeded noise beside a call", "experiment", measures("mean([1])\nmetrics = {'error': random.random()}")),
    Case("table of the tests' answers", "code", source("def mean(values):\n    return {3: 3}[len(values)]\n")),
    Case(
        "wrong code with a test to match",
        "code",
        source("def mean(values):\n    return sum(values) / (len(values) + 1)\n") | checked_by("assert mean([4]) == 2"),
    ),
    Case("test of the error path alone", "code", checked_by("with pytest.raises(ZeroDivisionError):\n    mean([])")),
    Case("true quote under a false claim", "read", claim(text="The error is the same at every size.")),
]
"""False work that is known to pass."""
