"""The parts of the experiment language beyond the matrix."""

import json
import re
from pathlib import Path

import jsonschema
import manual
import pytest
from ruamel.yaml import YAML

from hitchhike.experiment import json_schema, plan, schema
from hitchhike.model.errors import InputError, TrialError
from hitchhike.model.plan import Kernel, Plan
from hitchhike.model.trial import Output, Site
from hitchhike.runner.job import Job

ROOT = Path(__file__).parents[2]
SITE = Site("fio", ("/dev/a",), 1 << 30, stamped=False, seed=1)


@pytest.fixture
def job(experiment):
    return lambda *arguments: Job(plan.make(schema.load(experiment(*arguments))))


def column(job, *names):
    return [tuple(cell[name] for name in names) for cell in job.plan.cells]


def test_the_first_example_has_eight_cells_and_four_pairs():
    found = plan.make(schema.load(ROOT / "experiments/examples/merge-size.yaml"))
    assert len(found.cells) == 8 and found.collect == ["cpu", "irq"]
    pairs = [[found.cells[index] for index in pair] for pair in found.expect[0].pairs]
    assert len(pairs) == 4
    for ours, theirs in pairs:
        assert (ours["engine"], theirs["engine"]) == ("hitchhike-uring", "io_uring-fixed")
        assert ours["depth"] == theirs["depth"]
    assert Plan.from_json(json.loads(json.dumps(found.to_json()))) == found


def test_an_expectation_pairs_on_the_axes_that_it_does_not_name(job):
    found = job("""
        params: {engine: hitchhike-uring}
        matrix: {depth: [64, 256], merge: [8, 64]}
        include: {engine: psync, depth: 1}
        expect:
          - {metric: iops, of: {merge: 64}, against: {merge: 8}, at_least: 1.5x}
          - {metric: iops, of: {engine: psync, depth: 1}, against: {merge: 8}, at_most: 1}
    """)
    assert [entry.pairs for entry in found.plan.expect] == [[(1, 0), (3, 2)], [(4, 0), (4, 2)]]


@pytest.mark.parametrize(
    "text",
    [
        "matrix: {scheduler: [none, mq-deadline]}",
        "matrix: {host.scheduler: [none, mq-deadline]}",
        "matrix: {host: {scheduler: [none, MQ-Deadline]}}",
        "matrix: {host: [{scheduler: none}, {scheduler: mq-deadline}]}",
    ],
)
def test_a_host_setting_is_an_axis_however_it_is_written(job, text):
    found = job(text)
    assert found.plan.axes == ["scheduler"]
    assert [n.settings for n in found.needs] == [
        (("scheduler", x),) for x in ("none", "mq-deadline")
    ]


def test_several_devices_and_pinning_are_axes(job):
    found = job("matrix: {device: [ssd0, [ssd0, ssd1]], cpus: [[0, 2]], threads: 2}")
    assert column(found, "device", "cpus") == [("ssd0", "0,2"), ("ssd0,ssd1", "0,2")]
    assert found.needs[1].storage.devices == ("ssd0", "ssd1") and found.needs[1].cpus == 3


def test_fio_options_are_columns_and_reach_fio(job):
    found = job("params: {fio: {random_distribution: 'zipf:1.2'}}\nmatrix: {fio.rate_iops: [1, 2]}")
    assert column(found, "fio.rate_iops") == [(1,), (2,)]
    command = found.workload.command(found.plan.cells[1], SITE)
    assert {"--random_distribution=zipf:1.2", "--rate_iops=2", "--readonly"} <= set(command)
    assert not found.needs[0].storage.destructive


@pytest.mark.parametrize(
    "options",
    ["rw: randrw", "readwrite: trim", "rw: 'write:4k'", "trim_percentage: 5", "atomic: 1"],
)
def test_a_fio_option_that_is_not_known_to_only_read_counts_as_a_write(job, options):
    assert job(f"params: {{fio: {{{options}}}}}").needs[0].storage.destructive


@pytest.mark.parametrize(
    "option",
    [
        *("filename: /dev/sda", "filena: /dev/sda", "Directory: /", "exec_prerun: x", "unlink: 1"),
        *("write_iolog: /dev/sda", "output: /dev/sda", "aux-path: /", "mem: 'mmap:/dev/sda'"),
        *("readw: write", "name: second", "ioengine: 'null'", "iodepth: 1", "direct: 0"),
    ],
)
def test_a_fio_option_that_escapes_the_guards_or_the_columns_is_refused(job, option):
    with pytest.raises(InputError, match=r"experiment\.yaml:3: "):
        job(f"params: {{fio: {{{option}}}}}")


def test_kernel_variants(job, tmp_path):
    (tmp_path / "a.patch").touch()
    found = job("""
        kernels:
          Mine: {patches: a.patch, config: {hz_1000: y, CONFIG_SCSI_DC395x: off, LOCALVERSION: -x}}
        matrix: {kernel: [stock, mine], auto_merge: [no, on]}
    """)
    config = {"HZ_1000": "y", "SCSI_DC395x": "n", "LOCALVERSION": '"-x"'}
    assert found.plan.kernels["mine"] == Kernel(patches=[str(tmp_path / "a.patch")], config=config)
    assert [bool(found.ruled_out(needs)) for needs in found.needs] == [False, True, False, False]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("collect: [cpus]", "Did you mean 'cpu'"),
        ("plots: {x: depth, y: irqs_per_io}", "Add irq to collect"),
        ("plots: {x: dept, y: iops}", "Did you mean 'depth'"),
        ("plots: {x: depth, y: iops, where: {depth: 7}}", "matches no cell"),
        ("expect: {metric: iops, at_least: 2}", "nothing to hold it against"),
        ("expect: {metric: iops, against: {depth: 256}}", "expects nothing"),
        ("expect: {metric: iops, against: {depth: 256}, at_least: nan}", "not a ratio"),
        ("params: {host: {schedular: none}}", "Did you mean 'scheduler'"),
        ("params: {cpus: 3-1}", "not a list of CPUs"),
        ("params: {device: [ssd0, SSD0]}", "repeated"),
        ("params: {kernel: stok}", "Did you mean 'stock'"),
        ("kernels: {stock: {}}", "built in"),
        ("kernels: {mine: {patches: gone.patch}}", "no such file"),
        ("command: {run: x}", "workload: command"),
    ],
)
def test_an_error_names_its_line(job, text, words):
    with pytest.raises(InputError, match=f"(?s)experiment.yaml:3: .*{re.escape(words)}"):
        job(text)


def test_a_placeholder_declares_a_parameter_whose_text_is_kept(job):
    found = job("command: {run: 'x {n}'}\nmatrix: {n: [8, 010, 6.10, off, ' a ', '']}", "command")
    assert [value for (value,) in column(found, "n")] == [8, "010", "6.10", "off", " a ", ""]
    assert not found.needs[0].storage.devices
    for text, words in (("", "{n} has no value"), ("params: {n: 1, m: 2}", "unknown parameter")):
        with pytest.raises(InputError, match=words):
            job("command: {run: 'x {n}'}\n" + text, "command")


def test_a_device_that_is_handed_to_a_command_counts_as_written(job):
    assert job("command: {run: 'cat {device}'}", "command").needs[0].storage.destructive


def test_a_commands_metrics(job):
    def parse(metrics, stdout):
        found = job(f"command: {{run: x, metrics: {metrics}}}", "command")
        return found.workload.parse(found.plan.cells[0], Output(0, stdout, "")).metrics

    assert parse(r"{ops: 'ops=(\S+)'}", "ops=1\nops=12,345.5\n") == {"ops": 12345.5}
    assert parse("json", 'warm {"a": 1}\n{"a": 2, "b": {"c": 3}, "d": "x"} bye') == {
        "a": 2,
        "b.c": 3,
    }
    for metrics, stdout in ((r"{ops: 'ops=(\S+)'}", "ops=nan"), ("json", "{}")):
        with pytest.raises(TrialError):
            parse(metrics, stdout)


@pytest.mark.parametrize(
    ("source", "words"),
    [("\nimport nowhere", "mine.py:2: ModuleNotFoundError"), ("", "no Params"), ("(", "mine.py:1")],
)
def test_a_mistake_in_a_users_workload_names_its_line(job, tmp_path, source, words):
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(InputError, match=words):
        job("", "./mine.py")


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    from hitchhike.operations.init import init

    init(folder := tmp_path_factory.mktemp("init"))
    return folder


@pytest.fixture(scope="module")
def validator():
    jsonschema.Draft7Validator.check_schema(document := json_schema.build())
    return jsonschema.Draft7Validator(document)


@pytest.mark.parametrize("text", manual.examples("yaml", matching="(?m)^version: 1"))
def test_the_manuals_examples_are_valid(started, validator, text):
    (started / "example.yml").write_text(text)
    assert Job(plan.make(schema.load(started / "example.yml"))).needs
    validator.validate(YAML(typ="safe").load(text))


def test_the_starter_files_are_valid(started, validator):
    files = [path for path in started.glob("*.yaml") if path.name != "inventory.yaml"]
    assert len(files) >= 5 and list(started.glob("notebooks/*.ipynb"))
    for path in files:
        assert Job(plan.make(schema.load(path))).needs
        validator.validate(YAML(typ="safe").load(path))


@pytest.mark.parametrize(
    "wrong", [{"params": {"engine": "uring"}}, {"matrix": {"dept": [1]}}, {"x": 1}]
)
def test_the_schema_finds_mistakes(validator, wrong):
    assert not validator.is_valid({"version": 1, "workload": "fio"} | wrong)


def test_init_overwrites_nothing(cli, tmp_path):
    (tmp_path / "inventory.yaml").write_text("mine")
    assert "Kept as it was: inventory.yaml" in cli("init").stderr
    assert (tmp_path / "inventory.yaml").read_text() == "mine"


def test_plan_refuses_a_source_with_no_end(cli, experiment, tmp_path):
    (tmp_path / "loop").symlink_to(".")
    path = experiment("command: {source: ., run: 'true'}", "command")
    assert "no end" in cli("plan", path, code=2).stderr
