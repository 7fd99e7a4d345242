"""Reading what a user's program prints."""

import json

import pytest

from hitchhike.model import json_objects
from hitchhike.model.errors import TrialError
from hitchhike.model.trial import Output
from hitchhike.workloads.command.printed_metrics import measurement

NUMBER = r"mean (\S+)"


def metric(pattern, stdout):
    return measurement({"x": pattern}, {}, Output(0, stdout, "")).metrics["x"]


def from_json(stdout, **cell):
    return measurement("json", cell, Output(0, stdout, "")).metrics


@pytest.mark.parametrize(
    "stdout",
    [
        "rate \x1b[1;32m5000\x1b[0m",
        "rate \x1b[38:5:2m5000\x1b(B\x1b[m\r\n",
        "rate 7\r\x1b[2K\x1b[?25lrate \x1b]8;;file:///1\x1b\\5000\x1b]0;2\x07",
    ],
)
def test_escape_codes_are_not_the_figure(stdout):
    assert metric(r"^rate\D+(\d+)$", stdout) == 5000


def test_a_pattern_that_names_an_escape_code_sees_them():
    assert metric(r"\x1b\[32m(\d+)", "1 \x1b[32m2\x1b[0m 3") == 2


def test_coloured_json():
    assert from_json('\x1b[1m{\x1b[34m"ops"\x1b[0m: 5}') == {"ops": 5}


@pytest.mark.parametrize(
    ("words", "number"),
    [
        ("0,987 1,163", 1.163),
        ("12,5", 12.5),
        ("1.234,5", 1234.5),
        ("987,5 1.163", 1163),
        ("1.163", 1.163),
        ("987.5 1,163", 1163),
        ("1,163", 1163),
        ("1,234,567.", 1234567),
        ("1'234'567", 1234567),
        ("-1,234.5", -1234.5),
        ("1e3", 1000),
        ("12345678901234567001", 12345678901234567001),
        ("0xffffffffffffff01", 2**64 - 255),
    ],
)
def test_numbers(words, number):
    assert metric(NUMBER, "".join(f"mean {word}\n" for word in words.split())) == number


@pytest.mark.parametrize(
    ("pattern", "stdout", "cause"),
    [
        (NUMBER, "min 0,987 mean 1,163", "may be a decimal one"),
        (NUMBER, "mean 1,2,3", "not a number"),
        (NUMBER, "mean " + "9" * 400, "not a number"),
        (r"mean ([\d.]+)", "mean 0,987 ms", "only '0' of '0,987'"),
        (r"(\d+) ops", "12,345 ops", "only '345' of '12,345'"),
    ],
)
def test_a_doubtful_number_fails_the_trial(pattern, stdout, cause):
    with pytest.raises(TrialError, match=cause):
        metric(pattern, stdout)


@pytest.mark.parametrize(
    ("pattern", "stdout"), [(r"(\d+)$", "4,500"), (r"row \d+,(\d+)", "row 4,500")]
)
def test_a_comma_may_part_two_numbers(pattern, stdout):
    assert metric(pattern, stdout) == 500


def test_a_wide_integer_in_json_stays_exact():
    assert from_json('{"sum": 12345678901234567001}') == {"sum": 12345678901234567001}


def test_echoed_parameters_keep_out_of_their_columns():
    found = from_json('{"threads": 4, "status": 0, "ops": 5}', threads=4)
    assert list(found.items()) == [("ops", 5), ("metric_threads", 4), ("metric_status", 0)]


@pytest.mark.parametrize("last", ['{"ops": 5, "lat": {"p99": 1}', '{"ops": nan, "lat": {"p": 1}}'])
def test_nothing_stands_in_for_a_broken_result(last):
    with pytest.raises(TrialError, match="line 2 of stdout"):
        from_json('{"ops": 1}\n' + last)


def test_an_object_is_found_wherever_a_window_cuts_it():
    members = [None, False, -1.5e-20, float("-inf"), '\U0001f600 {"a": \\', {"c": [{}]}]
    for padding in range(150, 260):
        document = {"a": "x" * padding, "b": members}
        text = f'{{a}} {{"open": 1\n{json.dumps(document)} }} {{}}'
        assert [found for _, found in json_objects.find(text)] == [None, document]


class CountingDecoder(json.JSONDecoder):
    characters = 0

    def raw_decode(self, text):
        self.characters += len(text)
        return super().raw_decode(text)


@pytest.mark.parametrize(
    "chatter", ["step {'lat': 12}\n", '{"lat": oops} ', '{"a": 1\n', '{"a":', '{"a": "', '{"a":1}']
)
def test_the_search_for_json_is_linear(chatter):
    def work(times):
        decoder = CountingDecoder()
        list(json_objects.find(chatter * times, decoder))
        return decoder.characters

    assert work(8000) <= 6 * work(2000)  # A quadratic search would take 16 times.
