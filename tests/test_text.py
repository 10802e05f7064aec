import pytest
from hypothesis import given
from hypothesis import strategies as st

from recsys.spreadsheet import as_text
from recsys.text import words


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('55" TV-Stand, Łóżko', ["55", "tv", "stand", "łóżko"]),
        ("أريكة جلد", ["أريكة", "جلد"]),
        ("कुर्सी", ["कुर्सी"]),
        ("木製椅子 2脚", ["木製", "製椅", "椅子", "2", "脚"]),
    ],
)
def test_words_in_any_script(text, expected):
    assert words(text) == expected


@pytest.mark.parametrize("cell", ["=cmd()", "=A1", "+SUM(A1)", "-1+cmd|'/c calc'!A0", "@SUM(A1)", "\t=1"])
def test_formulas_become_text(cell):
    assert as_text(cell) == "'" + cell


@pytest.mark.parametrize("cell", ["-42", "@home", "007", "a=b", -0.5])
def test_ids_and_numbers_stay(cell):
    assert as_text(cell) == cell


@given(st.text(st.characters(codec="ascii")))
def test_ascii_text_splits_as_any_other(text):
    assert words(f"{text} é") == [*words(text), "é"]
