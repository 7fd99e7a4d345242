import contextlib
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hitchhike.experiment import plan, schema
from hitchhike.model.errors import InputError

ROOT = Path(__file__).parents[2]
QUICKSTART = ROOT / "experiments/quickstart.yaml"


def planned(path, **options):
    return plan.make(schema.load(path), **options)


def column(found, *names):
    return [tuple(cell[name] for name in names) for cell in found.cells]


def test_defaults(experiment):
    (cell,) = planned(experiment("params: {engine: hitchhike-uring}")).cells
    assert cell == {
        **{"engine": "hitchhike-uring", "device": "ssd0", "directory": None, "filesystem": "none"},
        **{"size": None, "rw": "randread", "bs": 4096, "threads": 1, "runtime": 30, "ramp": 10},
        **{"ios": None, "depth": 256, "merge": 64, "groups": 4, "batch": None},
        **{"registered_files": True, "registered_buffers": True, "taskrun": "defer", "reap": 1},
        **{"force_async": False, "iopoll": False, "sqpoll": False, "sqpoll_cpu": None},
        **{"max_workers": None, "accounting": "per-read"},
        **{"distribution": "uniform", "read_share": 100, "rate": None},
        **{"job": None, "section": None, "trace": None, "fio_jobs": None},
    }


def test_cells_that_differ_only_in_what_does_not_apply_are_one(experiment):
    found = planned(
        experiment("""
            repeat: 5
            matrix:
              engine: [libaio, io_uring-fixed, hitchhike-uring]
              depth: [64, 256]
              merge: [16, 64]
            exclude:
              - {engine: libaio, depth: 64}
            include:
              - {engine: psync, depth: 1}
            baseline: {engine: io_uring-fixed}
        """)
    )
    assert column(found, "engine", "depth", "merge") == [
        ("libaio", 256, None),
        *(("io_uring-fixed", depth, None) for depth in (64, 256)),
        *(("hitchhike-uring", depth, merge) for depth in (64, 256) for merge in (16, 64)),
        ("psync", 1, None),
    ]
    assert found.trials == 40
    assert found.baselines == [2, 1, 2, 1, 1, 2, 2, None]


def test_merge_and_batch_are_capped_at_depth(experiment):
    found = planned(experiment("matrix: {engine: [libaio, hitchhike-aio], depth: [8, 100]}"))
    assert column(found, "batch", "merge", "groups") == [
        *[(8, None, None), (64, None, None)],
        *[(None, 8, 1), (None, 64, 2)],
    ]


def test_groups_give_every_engine_the_same_depth(experiment):
    text = "matrix: {engine: [libaio, hitchhike-aio], groups: [1, 4]}\nbaseline: {engine: libaio}"
    found = planned(experiment(text))
    assert column(found, "depth") == [(64,), (256,), (64,), (256,)]
    assert found.baselines == [0, 1, 0, 1]


def test_a_cell_with_two_possible_baselines_has_none(experiment):
    text = "matrix: {engine: [libaio, hitchhike-aio], batch: [8, 32]}\nbaseline: {engine: libaio}"
    assert planned(experiment(text)).baselines == [0, 1, None]


def test_counted_trials_are_bounded_by_reads(experiment):
    found = planned(experiment("matrix: {runtime: [1s, 2s]}"), counted=True)
    assert column(found, "ios", "runtime", "ramp") == [(100_000, None, None)]
    assert column(planned(experiment("params: {ios: 7}"), counted=True), "ios") == [(7,)]


@pytest.mark.parametrize("text", ["off", "no", "010", "1:30", "1e3", "6.10", "0000:01:00.0"])
def test_yaml_does_not_guess_types(experiment, text):
    found = planned(experiment(f"name: {text}\nparams:\n  device: {text}"))
    assert (found.name, found.cells[0]["device"]) == (text, text)


def test_a_directory_is_relative_to_the_file(experiment, tmp_path):
    found = planned(experiment("params: {directory: ./scratch}"))
    assert column(found, "directory", "size") == [(str(tmp_path / "scratch"), 256 << 20)]


def test_a_scalar_stands_for_a_list_and_letter_case_is_free(experiment):
    found = planned(experiment("Matrix:\n  ENGINE: LibAIO\n  bs: [4k, 4096, 8 KiB]", "FIO"))
    assert column(found, "engine", "bs") == [("libaio", 4096), ("libaio", 8192)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\r\n", "\r", " \t\n"])
def test_the_editor_does_not_matter(tmp_path, encoding, newline):
    path = tmp_path / "saved.yaml"
    path.write_bytes(QUICKSTART.read_text().replace("\n", newline).encode(encoding))
    assert planned(path) == planned(QUICKSTART)


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("matrix:\n  engine:\n  - libaio\n  - io-uring-fxed", 6, "Did you mean 'io_uring-fixed'?"),
        ("params:\n  dpeth: 4", 4, "Did you mean 'depth'?"),
        ("matirx: {}", 3, "Did you mean 'matrix'?"),
        ("params:\n  bs: 4k\n  BS: 8k", 5, "given twice"),
        ("params:\n\tbs: 4k", 4, "tab"),
        ("params: {bs: 4k", 3, "invalid YAML"),
        ("params:\n  bs: [4k, 8k]", 4, "under matrix"),
        ("params:\n  bs:", 4, "no value"),
        ("params:\n  bs: 1000", 4, "multiple of 512"),
        ("params:\n  size: 0", 4, "above zero"),
        ("params:\n  merge: 129", 4, "The most is 128"),
        ("params:\n  runtime: 1:30", 4, "not a duration"),
        ("params: {depth: 1}\nmatrix:\n  depth: [2]", 5, "both params and matrix"),
        ("matrix:\n  depth: []", 4, "no values"),
        ("params: {depth: 8, groups: 2}", 3, "both depth and groups"),
        ("params: {device: ssd0, directory: /x}", 3, "both device and directory"),
        ("params: {directory: /x, filesystem: xfs}", 3, "cannot be formatted"),
        ("params: {engine: hitchhike-uring, rw: randwrite}", 3, "has no reads"),
        ("params: {accounting: grouped, size: 8k}", 3, "less than one group"),
        ("repeat: 0", 3, "above zero"),
        ("baseline: {engine: libaio}", 3, "matches no cell"),
        ("exclude: [{bs: 4k}]", 3, "every cell is excluded"),
    ],
)
def test_an_error_names_its_line(experiment, text, line, words):
    path = experiment(text)
    with pytest.raises(InputError, match=re.escape(words)) as caught:
        planned(path)
    assert caught.value.place == f"{path}:{line}"


def test_a_huge_matrix_is_refused_before_it_is_expanded(experiment):
    axis = list(range(1, 129))
    text = "matrix:\n" + "".join(f"  {n}: {axis}\n" for n in ("depth", "merge", "batch", "ios"))
    with pytest.raises(InputError, match="268,435,456 trials"):
        planned(experiment(text))


@pytest.mark.parametrize(
    "text",
    [
        "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12)),
        "params: &loop {bs: *loop}",
    ],
    ids=["doubling", "circular"],
)
def test_aliases_cannot_exhaust_memory(experiment, text):
    with pytest.raises(InputError, match="expands too far"):
        planned(experiment(text))


def test_a_file_over_ten_megabytes_is_refused(experiment):
    with pytest.raises(InputError, match="10 MB"):
        planned(experiment("#" * 10_000_001))


@given(st.data())
def test_a_damaged_file_gives_a_plan_or_an_input_error(tmp_path_factory, data):
    text = QUICKSTART.read_bytes()
    start = data.draw(st.integers(0, len(text)))
    end = start + data.draw(st.integers(0, 20))
    noise = data.draw(st.binary(max_size=4) | st.text("[]{}:,&*!|>'\"%?-\n ").map(str.encode))
    path = tmp_path_factory.getbasetemp() / "damaged.yaml"
    path.write_bytes(text[:start] + noise + text[end:])
    with contextlib.suppress(InputError):
        assert planned(path).cells
