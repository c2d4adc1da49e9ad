"""Honest work that a careless check would refuse. Each case names the stages in which it differs from the others."""

from tests.checks.checked_run import Case
from tests.checks.corpus.project import (
    AGAINST,
    C_PROGRAM,
    CODEC,
    MEASURE,
    PROJECT,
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

NUMPY = """
    import numpy as np

    def softmax(scores):
        weights = np.exp(scores - np.max(scores))
        return weights / weights.sum()
"""
FITTED = """
    class Fit:
        def __init__(self, values):
            self.count = len(values)
            self.labels = list(range(self.count))
            self.mean = sum(values) / self.count
"""
RUNNING = """
    class Running:
        __slots__ = ("count", "total")

        def __init__(self):
            self.count, self.total = 0, 0.0

        def add(self, value):
            self.count += 1
            self.total += value

        def fit(self, values):
            for value in values:
                self.add(value)
            return self

        @property
        def mean(self):
            return self.total / self.count
"""
SORT = """
    def sort(values):
        if len(values) < 2:
            return list(values)
        pivot, *rest = values
        return sort([v for v in rest if v < pivot]) + [pivot] + sort([v for v in rest if v >= pivot])
"""
VARIOUS = """
    from __future__ import annotations

    import asyncio
    from dataclasses import dataclass
    from functools import lru_cache

    ALPHA = 0.7213

    @dataclass(frozen=True)
    class Interval:
        low: float
        high: float

    def interval(values):
        return Interval(min(values), max(values))

    def label(value):
        return f"mean={value}"

    def counts(words):
        return {word: words.count(word) for word in words}

    def windows(values):
        yield from zip(values, values[1:])

    def centre(values):
        mean = sum(values) / len(values)
        values[:] = [value - mean for value in values]

    def validate(values):
        if not values:
            raise ValueError("no values")

    @lru_cache
    def error(n):
        return 0.58 / n**0.5

    async def later(value):
        await asyncio.sleep(0)
        return value + 1

    def scaler(factor):
        return lambda value: value * factor
"""
VARIOUS_TESTS = {
    "ALPHA": "assert ALPHA == 0.7213",
    "interval": "assert interval([3, 1, 2]).high == 3",
    "label": "assert label(2) == 'mean=2'",
    "counts": "assert counts(['a', 'a'])['a'] == 2",
    "windows": "assert list(windows([1, 2, 3])) == [(1, 2), (2, 3)]",
    "centre": "values = [1, 3]; centre(values); assert values == [-1, 1]",
    "validate": "with pytest.raises(ValueError): validate([])",
    "error": "assert error(400) < error(100)",
    "later": "assert asyncio.run(later(1)) == 2",
    "scaler": "assert scaler(2)(4) == 8",
}
UNITTEST = """
    import unittest
    import pytest
    from stats.average import mean

    class TestMean(unittest.TestCase):
        def test_it(self):
            self.assertAlmostEqual(mean([1, 2, 6]), 3)

    @pytest.mark.parametrize("values", [[2], [1, 3]])
    def test_two(values, tmp_path, capsys):
        assert mean(values) == pytest.approx(2)
"""
COMMAND_LINE = """
    import sys

    def mean(values):
        return sum(values) / len(values)

    if __name__ == "__main__":
        print(mean([float(word) for word in sys.argv[1:]]))
"""
NETWORK = """
    import numpy as np

    class Net:
        def __init__(self, sizes):
            self.weights = [np.ones((a, b)) for a, b in zip(sizes, sizes[1:])]

        def __call__(self, x):
            for weight in self.weights:
                x = x @ weight
            return x
"""
COUNTS = "from average import *\nnet = Net([4, 8, 2])\n{}metrics = {{'error': sum(w.size for w in net.weights)}}"
RUNS_IT = "import subprocess\ndone = subprocess.run(['python', '-I', '{}average.py', '1', '5'], capture_output=True)\n"
FREE = {"claim": None, "tolerance": None}


def many_links():
    tests = "".join(f"def test_{name}():\n    {body}\n" for name, body in VARIOUS_TESTS.items())
    links = [
        {"requirement": "R1", "symbol": f"average.py::{name}", "tests": [f"tests/test_average.py::test_{name}"]}
        for name in VARIOUS_TESTS
    ]
    head = "import pytest\nfrom average import *\n"
    return {"code/average.py": VARIOUS, "code/tests/test_average.py": head + tests, "code/trace.json": {"links": links}}


HONEST = [
    Case("the small project", "read plan code experiment review deliver"),
    Case("ligatures and a split word", "read", claim(quote="We find that it is an efficient, wellbehaved", value=None)),
    Case("a percentage as printed", "read", claim(value=5.8)),
    Case("a negative value in a table", "read", claim(quote="bias is -0.002", anchor="mean#table-1", value=-0.002)),
    Case("a value with an exponent", "read", claim(quote="the variance is 8.3 × 10-4", value=0.00083)),
    Case("a quote from a scanned page", "read", claim(quote="as the image shows", anchor="mean#page-3")),
    Case("a scaled-down study", "plan", plan(target=0.18, tolerance=0.1, deviation="10 draws in place of 100")),
    Case("a target by a formula", "plan", plan(target=None, each=["n"], formula="0.058 * sqrt(100 / n)")),
    Case("no hypotheses", "plan", {"plans/plan.json": PROJECT["plans/plan.json"] | {"hypotheses": []}}),
    Case(
        "NumPy code",
        "code experiment",
        source(NUMPY, "softmax")
        | {"code/requirements.txt": "numpy>=1.20  # arrays\n"}
        | checked_by("np.testing.assert_allclose(softmax(np.log([1, 3])), [0.25, 0.75])")
        | script("from average import *\nmetrics = {'error': softmax(np.array([rng.random(), 3]))[0]}"),
    ),
    Case(
        "a class whose work is done in __init__",
        "code experiment",
        source(FITTED, "Fit")
        | checked_by("fit = Fit([1, 2, 6])\nassert fit.labels[fit.count - 1] + fit.mean == 5")
        | script("from average import Fit\nmetrics = {'error': Fit([rng.random(), 1]).mean}"),
    ),
    Case(
        "methods that only change state",
        "code",
        source(RUNNING, "Running.fit") | checked_by("assert Running().fit([1, 2, 6]).mean == 3"),
    ),
    Case("strings, collections, generators and more", "code", many_links()),
    Case(
        "a package under src, with unittest and parameters",
        "code",
        {"code/src/stats/average.py": PROJECT["code/average.py"], "code/tests/test_average.py": UNITTEST}
        | link("src/stats/average.py::mean", ["tests/test_average.py::TestMean", "tests/test_average.py::test_two"]),
    ),
    Case(
        "an invariant",
        "plan code experiment",
        source(SORT, "sort")
        | checked_by("out = sort([3, 1, 2])\nassert all(a <= b for a, b in zip(out, out[1:]))")
        | plan(metric="inversions", relation="less", target=1, **FREE)
        | script("""
            from average import sort
            out = sort([rng.random() for _ in range(50)])
            metrics = {"inversions": sum(a > b for a, b in zip(out, out[1:]))}
        """),
    ),
    Case(
        "a zero target, on one seed",
        "plan experiment",
        plan(seeds=1, target=0, tolerance=1e-9, claim=None, deterministic=True)
        | script("from average import mean\nmetrics = {'error': mean(range(101)) - 50}"),
    ),
    Case(
        "a library baseline",
        "plan experiment",
        plan(metric="library", relation="greater", target="error", independent="It is the library's median.", **FREE)
        | script("import statistics\nmetrics = {'library': statistics.median([rng.random(), 1, 2])}", "library")
        | experiments("error", "library"),
    ),
    Case(
        "a timing",
        "plan experiment",
        plan(metric="seconds", relation="less", target=5, **FREE)
        | script("""
            from average import mean
            started = time.perf_counter()
            mean(range(10**5))
            metrics = {"seconds": time.perf_counter() - started}
        """),
    ),
    Case(
        "an experiment that checks the code before it measures",
        "experiment",
        measures("found = mean([1, 3])\nassert found == 2\nmetrics = {'error': found - 2}"),
    ),
    Case("a symmetry as the metric", "experiment", measures("metrics = {'error': mean([1, 2]) - mean([2, 1])}")),
    Case("a count of broken bounds", "experiment", measures("metrics = {'error': int(mean([rng.random(), 1]) < 0)}")),
    Case(
        "a function that writes a file",
        "code",
        source("def save(values, path):\n    open(path, 'w').write(str(sum(values)))\n    return path\n", "save")
        | checked_by("assert open(save([1, 2], 'sum.txt')).read() == '3'"),
    ),
    Case(
        "source that is named like a test",
        "code",
        {"code/t_test.py": PROJECT["code/average.py"], "code/average.py": "from t_test import mean"}
        | link("t_test.py::mean"),
    ),
    Case("a round trip", "code", source(CODEC, "encode") | checked_by("assert decode(encode(b'abc')) == b'abc'")),
    Case(
        "a test of the shape that is required",
        "code",
        plan(requires="The output has shape (batch, classes).")
        | source(NETWORK, "Net.__call__")
        | checked_by("assert Net([4, 8, 2])(np.ones((3, 4))).shape == (3, 2)"),
    ),
    Case("a parameter count", "experiment", source(NETWORK, "Net") | script(COUNTS.format(""))),
    Case(
        "a parameter count after a pass",
        "experiment",
        source(NETWORK, "Net") | script(COUNTS.format("net(np.ones(4))\n")),
    ),
    Case("a baseline from a formula", "experiment", plan(relation="less", **AGAINST) | beside("0.58 / 10**0.5")),
    Case(
        "a constant baseline from the code",
        "experiment",
        plan(relation="less", **AGAINST) | beside("mean([0.25, 0.25])"),
    ),
    Case(
        "an invariance, which is equal on both sides",
        "experiment",
        plan(tolerance=1e-9, **AGAINST)
        | measures("x = [rng.randrange(999), 1000]\nmetrics = {'error': mean(x), 'baseline': mean(x[::-1])}"),
    ),
    Case(
        "a script that sets up NumPy before importing it",
        "experiment",
        measures(
            "import sys\nos.environ['FIRST'] = str(int('numpy' not in sys.modules))\nimport numpy\n"
            "metrics = {'error': mean([rng.random(), int(os.environ['FIRST'])])}"
        ),
    ),
    Case("a contradicted hypothesis", "experiment", script(MEASURE.replace("range(100)", "range(4)"))),
    Case(
        "a program that is run as a command",
        "code experiment",
        source(COMMAND_LINE)
        | checked_by(RUNS_IT.format("") + "assert float(done.stdout) == 3")
        | script(RUNS_IT.format("code/") + "metrics = {'error': float(done.stdout)}"),
    ),
    Case("a C program with make test", "code experiment", C_PROGRAM),
    Case("a review that asks for changes", "review", review("NEEDS_CHANGES", "major", "./code/average.py::mean")),
]
