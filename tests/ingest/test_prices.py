import pytest
from hypothesis import given
from hypothesis import strategies as st

from recsys.errors import BadInput
from recsys.ingest.prices import parse_prices
from recsys.money import NO_PRICE


@given(
    st.lists(st.integers(1, 10**9), min_size=1),
    st.sampled_from([("", "."), (",", "."), ("", ","), (".", ","), (" ", ","), ("'", ".")]),
    st.sampled_from(["{}", "€{}", "{} EUR"]),
)
def test_any_spelling_gives_the_exact_amount(cents, marks, shape):
    spelled = [shape.format(f"{n // 100:,}".replace(",", marks[0]) + f"{marks[1]}{n % 100:02}") for n in cents]
    assert parse_prices(spelled, None, "f", set()) == [100 * n for n in cents]


def test_other_rows_settle_an_ambiguous_mark():
    assert parse_prices(["1.299", "5,50"], None, "f", set()) == [12_990_000, 55_000]
    assert parse_prices(["1.299", "5.50"], None, "f", set()) == [12_990, 55_000]
    assert parse_prices(["1.299", "5"], ",", "f", set()) == [12_990_000, 50_000]


def test_exponents_and_full_width_digits():
    assert parse_prices(["1.2995E+03", "\uff11\uff15"], None, "f", set()) == [12_995_000, 150_000]


def test_a_mark_that_nothing_settles_is_a_question():
    with pytest.raises(BadInput, match=r"1,299.*catalog\.decimal_mark"):
        parse_prices(["1,299", "5"], None, "f", set())


def test_absent_and_unreadable_prices_differ():
    assert (
        parse_prices(["", "N/A", "0.00", "-5", "free", "1e9", "9" * 20], None, "f", set())
        == [NO_PRICE] * 3 + [None] * 4
    )


def test_mixed_currencies_are_refused():
    with pytest.raises(BadInput, match="EUR, USD"):
        parse_prices(["5 USD", "5 EUR"], None, "f", set())
