import string

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from research_swarm.checks.quotes import SearchableText, fold
from research_swarm.checks.values import has_value, may_have_value

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
words = st.lists(st.text(string.ascii_lowercase[:-1] + "0123456789", min_size=1, max_size=8), min_size=1, max_size=12)


@seeded
@given(words, st.data())
def test_a_passage_is_found_however_it_was_typeset(text, data):
    start = data.draw(st.integers(0, len(text) - 1))
    quote = " ".join(text[start : data.draw(st.integers(start + 1, len(text)))])
    gaps = st.sampled_from(["", "", " ", "\n", "-\n", "\u00ad", "\ufffe", "\u00a0", "–"])
    plain = " ".join(text).replace("fi", "ﬁ").replace("ff", "ﬀ")
    printed = "".join(data.draw(st.sampled_from([c, c.upper()])) + data.draw(gaps) for c in plain)
    assert quote in SearchableText(printed)
    assert all(fold(quote) in fold(passage) for passage in SearchableText(printed).passages(quote))


@seeded
@given(words, st.data())
def test_one_changed_letter_is_not_the_passage(text, data):
    printed = " ".join(text)
    place = data.draw(st.integers(0, len(printed) - 1))
    assert f"{printed[:place]}z{printed[place + 1 :]}" not in SearchableText(printed)


@seeded
@given(st.text(), st.text())
def test_any_text_can_be_searched(quote, other):
    source = SearchableText(other + quote)
    assert (quote in source) == bool(fold(quote)) == bool(list(source.passages(quote)))
    assert isinstance(source.nearest(other[::-1]), str)


@pytest.mark.parametrize(("quote", "text"), [("", "a"), (" - ", "a - b"), ("x = 1", "x ≠ 1"), ("65", "6.5")])
def test_what_is_not_a_quote(quote, text):
    assert quote not in SearchableText(text)


def test_accents_and_quotation_marks_as_a_pdf_gives_them():
    assert 'Erdős called it "naïve"' in SearchableText("Erd˝os called it “na¨ive”")


@seeded
@given(st.decimals(0, 1000, places=2))
def test_a_percentage_counts_in_both_units_and_as_nothing_else(number):
    passage = f"an error of {number}% here"
    assert has_value(passage, float(number)) and has_value(passage, float(number / 100))
    assert not has_value(passage, float(number) + 0.01)


@pytest.mark.parametrize(
    ("passage", "value", "found"),
    [
        ("10,898 points", 10898, True),
        ("10,898 points", 898, False),
        ("sizes 100, 200", 200, True),
        ("10 10898 5.122", 5.122, True),
        ("10 10898 5.122", 5.12, False),
        ("from 3-5 runs", 5, True),
        ("from 3-5 runs", -5, False),
        ("a bias of −0.5", 0.5, False),
        ("about $6.5\\%$", 0.065, True),
        ("6.5 per cent", 0.065, True),
        ("1.5 million", 1.5e6, True),
        ("14.8T tokens", 14.8e12, True),
        ("6.5 percent", 6.5e12, False),
        ("p = .05", 0.05, True),
        ("0,065", 0.065, True),
        ("twice as fast", 2, True),
        ("with probability 1/4", 0.25, True),
        ("1.2 × 10−3", 1.2, False),
    ],
)
def test_values(passage, value, found):
    assert has_value(passage, value) == found


@pytest.mark.parametrize(
    ("passage", "passed", "not_checked", "refused"),
    [
        ("a penalty of 2⁵", [32], [], [25, 2, 5]),
        ("10⁴ steps", [1e4], [], [104, 10, 4]),
        ("3⁴ cells", [81], [3], [34, 4]),
        ("an error of 0.7¹ grams", [0.7], [], [0.71, 1]),
        ("an error of 0.7² grams", [0.7], [0.49], [0.72]),
        ("2.16e-2", [0.0216], [], [0.0261, 2.16, 2, -2]),
        ("$1e-3$, set as 1e − 3", [0.001], [], [1, 3]),
        ("−1.5 × 10⁻³", [-0.0015], [], [0.0015, -1.5, 0.001, 1500]),
        ("(1.2 ± 0.3) · 10⁶", [1.2e6], [], [1.2, 1e6]),
        ("$1 \\times 10^{9}$, 10^8, 10**7 and 10<sup>-6</sup>", [1e9, 1e8, 1e7, 1e-6], [], [1, 10, 9, 108]),
        ("8.3 × 10−4", [8.3e-4], [], [8.3, 8.3e4]),
        ("8.3 × 104", [], [8.3e4], [8.4e4]),
        ("beyond 109 items", [109], [1e9], [1e8]),
        ("10^{\ufffd3}", [], [1e-3, 1e3], [1e-4]),
        ("a bias of \ufffd0.5", [], [0.5, -0.5], [5]),
        ("β₁ = 0.9", [0.9], [1], [10.9]),
        ("a share of ¹₄", [], [0.25], [14]),
    ],
)
def test_powers_and_marks(passage, passed, not_checked, refused):
    found = [(has_value(passage, v), may_have_value(passage, v)) for v in (*not_checked, *refused)]
    assert [value for value in passed if not has_value(passage, value)] == []
    assert found == [(False, True)] * len(not_checked) + [(False, False)] * len(refused)


@seeded
@given(st.decimals("1.01", "9.99", places=2), st.integers(-30, 30), st.sampled_from(["e{}", " × 10^{{{}}}", "E{:+03}"]))
def test_a_number_with_an_exponent_counts_as_its_value_alone(digits, power, form):
    passage, value = f"a rate of {digits}{form.format(power)} here", float(digits.scaleb(power))
    assert has_value(passage, value)
    assert not any(check(passage, value * factor) for check in (has_value, may_have_value) for factor in (1.01, 10))


@seeded
@given(st.text("0123456789.,e-−×^{}()⁰²⁹⁻₀₁ %/:\ufffd", max_size=30))
def test_any_passage_can_be_searched_for_a_value(passage):
    assert not has_value(passage, 0.123456789123456e-77) and not may_have_value(passage, 0.123456789123456e-77)


@pytest.mark.parametrize(
    ("quote", "printed"),
    [("set to 2", "set to 2⁵"), ("set to 2^5", "set to 2⁵"), ("is 8.3", "is 8.3 × 10⁻⁴"), ("10-4", "8.3 × 10⁻⁴")],
)
def test_a_quote_cannot_cut_a_power_from_its_number(quote, printed):
    assert list(SearchableText("It is set to 2⁵ and is 8.3 × 10⁻⁴.").passages(quote)) == [printed]
