import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hitchhike.model.units import format_size, parse_count, parse_duration, parse_size


@pytest.mark.parametrize("text", ["4k", "4K", "4 KiB", "4kb", "4096", "04096", "4\u00a0KiB"])
def test_spellings_of_a_size_are_equal(text):
    assert parse_size(text) == 4096


@pytest.mark.parametrize(
    ("text", "seconds"), [("500ms", 0.5), ("30 s", 30), ("1.5m", 90), ("2H", 7200), ("7", 7)]
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize(("text", "count"), [("010", 10), ("1e3", 1000), ("1_000", 1000)])
def test_counts_are_decimal(text, count):
    assert parse_count(text) == count


@pytest.mark.parametrize(
    ("parse", "text"),
    [
        *((parse_size, text) for text in ("0", "-4k", "0.1k", "4 pages", "1,024")),
        *((parse_duration, text) for text in ("1:30", "-1s", "inf", "nan")),
        *((parse_count, text) for text in ("0", "6.10", "off", "4k")),
    ],
)
def test_what_is_not_a_quantity_is_refused(parse, text):
    with pytest.raises(ValueError, match=text):
        parse(text)


@pytest.mark.parametrize(
    ("parse", "text", "readings"),
    [
        (parse_count, "100.000", "100000 or 100"),
        (parse_size, "1.000 MiB", "1000 or 1"),
        (parse_duration, "1.500ms", "1500 or 1.5"),
    ],
)
def test_a_point_that_may_group_thousands_is_refused(parse, text, readings):
    with pytest.raises(ValueError, match=f"may mean {readings}"):
        parse(text)


def test_other_points_are_decimal():
    assert (parse_count("64.0"), parse_count("1.000e3"), parse_size("1.125k")) == (64, 1000, 1152)
    assert parse_duration("0.250s") == 0.25


@given(st.integers(1, 1 << 20), st.integers(0, 41))
def test_a_printed_size_reads_back(number, shift):
    assert parse_size(format_size(number << shift)) == number << shift


@given(st.text("0123456789.e+-_ kmsib", max_size=12))
def test_any_text_gives_a_positive_size_or_a_value_error(text):
    with contextlib.suppress(ValueError):
        assert parse_size(text) > 0
