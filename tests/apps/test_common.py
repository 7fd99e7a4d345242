"""apps/common, through the programs: the same values, errors and percentiles in all four."""

import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from places import APPS, HERE, STRICT, call

from hitchhike.builds import apps
from hitchhike.model import units

# A short run of each program, an option of it that takes a count, and one that takes a size.
RUNS = {
    "reads": (["--engine=psync", "--ios=1", "data"], "threads", "size"),
    "btree": (["run", "--engine=psync", "--operations=1", "store"], "threads", "cache"),
    "graph": (["bfs", "--engine=psync", "g.gr.index"], "workers", "budget"),
    "rocksdb": (["get", "--engine=posix", "--operations=1", "db"], "threads", "cache"),
}
TIMED = {"reads": ["--engine=psync", "data"], "btree": ["run", "--engine=psync", "store"]}
PERCENTILES = {"p50": 500, "p90": 900, "p99": 990, "p999": 999}


@dataclass
class Programs:
    prefix: Path
    folder: Path

    def run(self, name, *arguments, stdout=subprocess.PIPE):
        words = [self.prefix / "bin" / name, *arguments]
        return subprocess.run(
            words, cwd=self.folder, stdout=stdout, stderr=subprocess.PIPE, text=True, timeout=600
        )

    def report(self, name, *arguments):
        done = self.run(name, *arguments)
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout or "{}")

    def refusal(self, name, *arguments):
        """Return the cause and the remedy."""
        done = self.run(name, *arguments)
        assert (done.returncode, done.stdout) == (2, "")
        return re.fullmatch(rf"{name}: (.+)\n  (.+)\n", done.stderr).groups()


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """In a folder with something for each to read."""
    programs = Programs(apps.build(*RUNS), tmp_path_factory.mktemp("common"))
    programs.report("reads", "--fill", "--size=16M", "data")
    programs.report("btree", "load", "--records=1e3", "store")
    programs.report("graph", "generate", "rmat6", "g.gr.index")
    programs.report("rocksdb", "load", "--records=1e3", "db")
    return programs


@pytest.mark.parametrize("name", RUNS)
def test_counts_and_sizes_are_read_as_in_an_experiment_file(programs, name):
    run, count, size = RUNS[name]
    for text in ("3", "03", "2e0", "0.2e1", "1_0"):
        assert programs.report(name, *run, f"--{count}={text}")[count] == units.parse_count(text)
    for text in ("8388608", "8_388_608B", "8192k", "8m", "7.5MB", "8 MiB", "0.0078125G", "8e3KiB"):
        assert programs.report(name, *run, f"--{size}", text)[size] == units.parse_size(text)


@pytest.mark.parametrize("name", RUNS)
def test_bad_counts_and_sizes_are_refused_as_in_an_experiment_file(programs, name):
    run, count, size = RUNS[name]
    anywhere = ["", "-1", "+1", "1.5", "1.000", "1e", "1e99", "0x10", "nan", "1,000", "5s"]
    for option, noun, texts in (
        (count, "whole number", [*anywhere, "0", "1k", str(2**64 + 1)]),
        (size, "size", [*anywhere, "k", "4x", "4ki", "1.500G", "99999999999T"]),
    ):
        for text in texts:
            cause, remedy = programs.refusal(name, *run, f"--{option}={text}")
            assert cause == f"--{option} cannot be '{text}'"
            assert remedy.startswith(f"Give a {noun} from ")


def test_a_size_may_be_a_fraction_of_a_gibibyte(programs):
    for name in ("graph", "rocksdb"):
        run, _, size = RUNS[name]
        assert programs.report(name, *run, f"--{size}=1.5G")[size] == 3 << 29
    cause, _ = programs.refusal("reads", "--size=1.5G", "data")
    assert cause.startswith(f"--size is {3 << 29} bytes")


@pytest.mark.parametrize("name", ["reads", "btree"])
def test_a_count_keeps_all_64_bits(programs, name):
    run, _, _ = RUNS[name]
    assert programs.report(name, *run, f"--seed={2**64 - 1}")["seed"] == 2**64 - 1
    programs.refusal(name, *run, f"--seed={2**64}")


@pytest.mark.parametrize("name", TIMED)
def test_durations(programs, name):
    for text in ("0.12", "0.120", ".12s", "120ms", "0.002 min"):
        report = programs.report(name, *TIMED[name], f"--runtime={text}", "--ramp=0s")
        assert 0.1 < report["seconds"] < 7
    for text in ("0", "0.5ms", "-1", "5k", "inf", "1e30h"):
        cause, remedy = programs.refusal(name, *TIMED[name], f"--runtime={text}")
        assert cause == f"--runtime cannot be '{text}'"
        assert remedy.startswith("Give a duration from 1ms to ")


@pytest.mark.parametrize("name", RUNS)
def test_a_bad_command_line_points_to_the_help(programs, name):
    run, count, _ = RUNS[name]
    for word, cause in (
        ("--colour", "unknown option '--colour'"),
        ("-xy", "unknown option '-x'"),
        (f"--{count}", f"--{count} needs a value"),
    ):
        assert programs.refusal(name, *run, word) == (cause, f"See '{name} --help'.")


@pytest.mark.parametrize("name", ["btree", "graph", "rocksdb"])
def test_commands(programs, name):
    (command, *options, operand), _, _ = RUNS[name]
    programs.report(name, *options, command, "--", operand)
    assert programs.refusal(name)[0] == "no command was given"
    assert programs.refusal(name, "walk", operand)[0] == "unknown command 'walk'"
    for operands in ([], [operand, operand]):
        assert programs.refusal(name, command, *operands)[0].startswith(f"{command} must be")


@pytest.mark.parametrize("name", RUNS)
def test_the_help_gives_the_default_that_is_used(programs, name):
    run, count, _ = RUNS[name]
    done = programs.run(name, f"--{count}=77", "--help")
    assert (done.returncode, done.stderr) == (0, "")
    default = re.search(rf"^  --{count} N .*\((\d+)\)$", done.stdout, re.MULTILINE)[1]
    assert programs.report(name, *run)[count] == int(default)


@pytest.mark.parametrize("name", RUNS)
def test_a_result_that_cannot_be_written_is_a_failure(programs, name):
    with Path("/dev/full").open("w") as full:
        done = programs.run(name, *RUNS[name][0], stdout=full)
    assert done.returncode == 1
    assert done.stderr.startswith(f"{name}: cannot write the result: No space")


def middle_of_bucket(value):
    shift = max(value.bit_length() - 7, 0)
    return (value >> shift << shift) + (1 << shift) // 2


@pytest.fixture(scope="module")
def latencies_program(tmp_path_factory):
    program = tmp_path_factory.mktemp("latencies") / "latencies"
    sources = [HERE / "latencies.c", *APPS.glob("common/*.c")]
    call("gcc", *STRICT, "-D_GNU_SOURCE", f"-I{APPS}/common", *sources, "-lm", "-o", program)
    return program


@pytest.mark.parametrize(
    "values",
    [
        [12345],
        list(range(1, 101)),
        [1000] * 990 + [10**9] * 10,
        [1000] * 989 + [10**9] * 11,
        np.random.default_rng(1).lognormal(11, 2, 20_000).astype(int).tolist(),
        [0, 2**64 - 1],
    ],
    ids=["one", "exact", "1% slow", "over 1% slow", "lognormal", "extremes"],
)
def test_a_percentile_is_the_middle_of_the_bucket_at_its_rank(latencies_program, values):
    found = json.loads(call(latencies_program, input=" ".join(map(str, values))))["latency_ns"]
    assert (found["mean"], found["max"]) == (sum(values) // len(values), max(values))
    for name, thousandths in PERCENTILES.items():
        truth = sorted(values)[-(-len(values) * thousandths // 1000) - 1]
        assert found[name] == min(middle_of_bucket(truth), max(values))
        assert found[name] == pytest.approx(truth, rel=0.008)


@pytest.mark.parametrize("name", ["btree", "rocksdb"])
def test_the_programs_give_such_percentiles(programs, name):
    found = programs.report(name, *RUNS[name][0], "--operations=2e4")["latency_ns"]
    for percentile in PERCENTILES:
        assert found[percentile] in (middle_of_bucket(found[percentile]), found["max"])
