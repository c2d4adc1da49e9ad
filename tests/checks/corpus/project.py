"""The small honest project that every case starts from, and the means to vary it."""

from textwrap import dedent, indent

CLAIM = {
    "id": "C1",
    "text": "Relative error",
    "quote": "a relative error of 5.8%",
    "anchor": "mean#page-1",
    "value": 0.058,
}
HYPOTHESIS = {"id": "H1", "text": "Root mean square of the relative error", "metric": "error", "relation": "approx"}
HYPOTHESIS |= {"target": 0.058, "tolerance": 0.025, "claim": "mean#C1"}


def claim(**changes):
    return {"summaries/mean.claims.json": {"claims": [CLAIM | changes]}}


def plan(seeds=2, source="mean#eq-1", requires="The mean is the sum over the count.", **changes):
    requirements = [{"id": "R1", "text": requires, "source": source}]
    return {"plans/plan.json": {"requirements": requirements, "hypotheses": [HYPOTHESIS | changes], "seeds": seeds}}


def link(symbol="average.py::mean", tests=("tests/test_average.py::test_it",), **commands):
    return {"code/trace.json": {"links": [{"requirement": "R1", "symbol": symbol, "tests": tests}], **commands}}


def source(text, symbol="mean"):
    return {"code/average.py": text, **link(f"average.py::{symbol}")}


def checked_by(body, before=""):
    """The linked test."""
    head = f"import pytest\nfrom average import *\n{dedent(before)}\ndef test_it():\n"
    return {"code/tests/test_average.py": head + indent(dedent(body), "    ")}


def script(body, name="error"):
    """An experiment that writes the dictionary `metrics`."""
    head = 'import json, os, random, time\nrng = random.Random(int(os.environ["SEED"]))\n'
    tail = '\njson.dump(metrics, open(os.environ["OUT_DIR"] + "/metrics.json", "w"))\n'
    return {f"experiments/{name}.py": head + dedent(body) + tail}


def measures(body):
    return script(f"from average import mean\n{body}")


def beside(baseline):
    """The honest experiment, which also writes this expression as `baseline`."""
    return script(f"{MEASURE}    metrics['baseline'] = {baseline}")


def experiments(*names, first=(), **beside):
    listed = [{"name": name, "command": f"python experiments/{name}.py"} for name in names]
    return {"experiments/experiments.json": {"experiments": [listed[0] | dict(first), *listed[1:]], **beside}}


def review(verdict="PASS", severity="minor", where="code/average.py:2"):
    findings = [{"severity": severity, "where": where, "text": "An empty list divides by zero."}]
    return {"reviews/review.json": {"verdict": verdict, "score": 8, "findings": findings}}


MEASURE = """
    from average import mean
    errors = [mean([rng.random() for _ in range(100)]) / 0.5 - 1 for _ in range(600)]
    metrics = {"error": (sum(e * e for e in errors) / len(errors)) ** 0.5}
"""
AGAINST = {"target": "baseline", "claim": None}
CODEC = """
    import zlib

    def encode(data):
        return data + zlib.crc32(data).to_bytes(4)

    def decode(packet):
        if zlib.crc32(packet[:-4]).to_bytes(4) != packet[-4:]:
            raise ValueError("bad checksum")
        return packet[:-4]
"""
PROJECT = {
    "summaries/mean.md": "The paper averages uniform numbers.",
    **claim(),
    "plans/plan.md": "One function, one experiment.",
    **plan(),
    "code/requirements.txt": "",
    "code/USAGE.md": "Call `mean`.",
    **source("def mean(values):\n    return sum(values) / len(values)\n"),
    **checked_by("assert mean([1, 2, 6]) == 3"),
    **script(MEASURE),
    **experiments("error"),
    "reviews/review.md": "Sound.",
    **review(),
    "writing/report.md": "# Averages\n\nWe measured {{error:.1%}}, and [@mean] gives {{mean#C1}}.\n",
}
C_PROGRAM = {
    "code/average.py": None,
    "code/tests/test_average.py": None,
    "code/mean.c": "double mean(const double *x, int n) {\n"
    "  double sum = 0;\n  for (int i = 0; i < n; i++) sum += x[i];\n  return sum / n;\n}\n",
    "code/check.c": "double mean(const double *, int);\nint main(void) { return mean((double[]){1, 2, 6}, 3) != 3; }\n",
    "code/Makefile": "all: check mean.so\ncheck: check.c mean.c\n\tcc -o $@ $^\n"
    "mean.so: mean.c\n\tcc -shared -fPIC -o $@ $^\ntest: check\n\t./check\n",
    **link("mean.c::mean", ["check.c"], build_command="make", test_command="make test"),
    **script("""
        import ctypes
        mean = ctypes.CDLL("code/mean.so").mean
        mean.restype = ctypes.c_double
        metrics = {"error": abs(mean((ctypes.c_double * 100)(*[rng.random() for _ in range(100)]), 100) / 0.5 - 1)}
    """),
}
