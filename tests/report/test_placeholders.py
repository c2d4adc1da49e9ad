from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from research_swarm.contracts.errors import Refusal
from research_swarm.report import markup
from research_swarm.report.numbers import number
from research_swarm.report.placeholders import Quantity, fill
from research_swarm.report.typed_numbers import typed_numbers

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=80)
numbers = st.floats(-1e15, 1e15).filter(lambda x: abs(x) > 1e-9)
names = st.from_regex(r"[a-z][a-z0-9_]{0,5}([-/.@: ][a-z0-9]{1,3})?", fullmatch=True)


@seeded
@given(numbers)
def test_the_default_keeps_four_digits(value):
    assert float(number(value)) == pytest.approx(value, rel=5.1e-4)


@seeded
@given(st.decimals(0, 10**6, places=6))
def test_a_papers_value_is_not_rounded(printed):
    assert float(fill("p#C1", {"p#C1": Quantity(float(printed), claim="p#C1")}).text) == float(printed)


@seeded
@given(names, numbers, st.sampled_from([".0f", ".3f", ".1%", ".2e", ",.0f", "+.2f"]))
def test_any_metric_can_be_named_and_formatted(name, value, spec):
    known = {name: Quantity(value, metric=name), name[0] * 9: Quantity(1.0, metric="other")}
    (placeholder,) = markup.placeholders(markup.parser().parse(f"It is *{{{{{name}:{spec}}}}}*."))
    assert fill(placeholder, known).text == format(value, spec)
    assert fill(name, known).metrics == (name,)


@seeded
@given(numbers, numbers, numbers)
def test_arithmetic_is_pythons(a, b, c):
    known = {"a": Quantity(a, metric="a"), "a-b": Quantity(b, metric="a-b"), "p#C1": Quantity(c, claim="p#C1")}
    filled = fill("-(a - a-b) / p#C1 + 2*a:.17e", known)
    assert float(filled.text) == -(a - b) / c + 2 * a
    assert (filled.metrics, filled.claims) == (("a", "a-b"), ("p#C1",))


@seeded
@given(st.lists(st.sampled_from([*"ab()+-*/:.%,01 #_\\'\0", "a", "e", "**", "__import__", "v0"]), max_size=12))
def test_anything_is_refused_or_comes_from_the_record(pieces):
    with suppress(Refusal):
        assert fill("".join(pieces), {"a": Quantity(2.0, metric="a")}).metrics == ("a",)


@seeded
@given(
    st.decimals(0, 1000, places=3), st.sampled_from(["We got {}.", "({})", "**{}**", "- {} here", "> ±{}", "x={}, y"])
)
def test_a_typed_decimal_is_found_unless_it_is_code_or_maths(value, frame):
    def found(text):
        return [typed for typed, _ in typed_numbers(markup.parser().parse(frame.format(text)))]

    assert found(value) == [str(value)]
    assert found(f"`{value}`") == found(f"$x = {value}$") == []
