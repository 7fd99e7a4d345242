"""The options that pass through to fio mean what the experiment says, and stay on the target."""

import pytest

from hitchhike.experiment import plan, schema
from hitchhike.model.errors import InputError, TrialError
from hitchhike.model.trial import Site
from hitchhike.model.units import GIB, MIB
from hitchhike.workloads import fio

FILE = "directory: ., size: 8MiB, "


@pytest.fixture
def cell_of(experiment):
    return lambda params: plan.make(schema.load(experiment(f"params: {{{params}}}"))).cells[0]


def options(cell):
    """Return what fio is given, on a drive of 1 GiB or on the file that the cell asks for."""
    site = Site("fio", ("/a",), fio.needs(cell).storage.size or GIB, stamped=False, seed=1)
    return dict(word[2:].partition("=")[::2] for word in fio.command(cell, site)[1:])


@pytest.mark.parametrize(
    ("name", "text", "given"),
    [
        ("rate_iops", "1e3", 1000),
        ("rate_iops", "1_500", 1500),
        ("rate_iops", "'2e3,1e2'", "2000,100"),
        ("rate", "4MiB", 4 * MIB),
        ("rate", "1.5m", 1536 << 10),
        ("rate", "4 Mi", 4 * MIB),
        ("rate", "',1m,1MiB'", ",1m,1048576"),
        ("ratemin", "1KiB", 1024),
        ("thinkcyc", "0x10", 16),
        ("nice", "-5", -5),
        ("thinktime", "1e3", 1000),
        ("thinktime", "1.5ms", "1500us"),
        ("thinktime", "10ms", "10ms"),
        ("thinktime", "2 sec", "2000000us"),
        ("startdelay", "0.5", "500000us"),
        ("startdelay", "1-1min", "1-60000000us"),
        ("hipri", "no", 0),
        ("bssplit", "4KiB/50:64k/", "4096/50:64k/"),
        ("bsrange", "4k-1MiB", "4k-1048576"),
        ("random_distribution", "zoned_abs:60/1MiB:40/2m", "zoned_abs:60/1048576:40/2m"),
        ("verify", "crc32c", "crc32c"),
        ("sync", "dsync", "dsync"),
    ],
)
def test_a_value_reaches_fio_as_it_is_meant(cell_of, name, text, given):
    cell = cell_of(f"rw: randrw, fio: {{{name}: {text}}}")
    assert cell[f"fio.{name}"] == given
    assert str(given) in options(cell).values()


@pytest.mark.parametrize(
    ("params", "said"),
    [
        ("fio: {rate_iops: '1,000'}", "Write 1000"),
        ("fio: {rate_iops: '1,500'}", "is for writes"),
        ("fio: {rate_iops: 2.5}", "whole number"),
        ("fio: {rate: 4MB/s}", "not a size"),
        ("fio: {thinktime: 0.5}", "microseconds"),
        ("fio: {rate_io: 5}", "in full"),
        ("fio: {direct: 0}", "always direct"),
        ("fio: {nr_files: 2}", "no guard"),
        ("fio: {io_limit: 1m}", "Set ios"),
        ("fio: {file_append: 1}", "Set size"),
        ("fio: {ss: 'iops:5%'}", "Set runtime"),
        ("fio: {hitchhike_backend: libaio}", "Set engine"),
        ("fio: {ba: 4k, blockalign: 8k}", "one option"),
        ("fio: {bssplit: '1000/100'}", "multiple of 512"),
        ("fio: {bsrange: 4k}", "4k-64k"),
        ("fio: {offset: 100}", "multiple of 512"),
        ("fio: {offset: 100%}", "offset"),
        ("threads: 5, fio: {offset_increment: 25%}", "offset_increment"),
        (FILE + "fio: {bsrange: 4k-16m}", "largest I/O"),
        (FILE + "fio: {zonemode: strided, zonerange: 16m}", "zonerange"),
        ("size: 8k, rw: read, threads: 4", "lower threads"),
        ("accounting: grouped, fio: {rate_iops: 100}", "whole groups"),
        ("accounting: grouped, depth: 1, fio: {bsrange: 4k-8k}", "whole groups"),
    ],
)
def test_what_fio_would_misread_is_refused(cell_of, params, said):
    with pytest.raises(InputError) as raised:
        cell_of(params)
    assert said in f"{raised.value} {raised.value.remedy}"


@pytest.mark.parametrize(
    ("params", "columns"),
    [
        ("fio: {bssplit: 16k/50:64k/50}", {"bs": None}),
        ("bs: 8k, fio: {blocksize_range: 4k-64k}", {"bs": None}),
        ("fio: {iodepth_batch_submit: 8}", {"batch": 8}),
        ("fio: {iodepth_batch: 0}", {"batch": 256}),
        ("engine: hitchhike-aio, fio: {iodepth_batch: 8}", {"merge": 8, "groups": 32}),
        ("fio: {iodepth_batch_complete: 16}", {"reap": 16}),
        ("fio: {iodepth_low: 200}", {"reap": 56}),
        ("fio: {hipri: off, fixedb: yes}", {"iopoll": False, "registered_buffers": True}),
        ("fio: {rw: 'read:4KiB'}", {"rw": "read:4096"}),
    ],
)
def test_the_columns_follow_the_options(cell_of, params, columns):
    assert cell_of(params).items() >= columns.items()


@pytest.mark.parametrize(
    ("params", "target", "offset", "increment", "size"),
    [
        (FILE + "fio: {offset: 4m}", 12, 4, 0, 8),
        (FILE + "fio: {fileoffset: 50%}", 16, 8, 0, 8),
        (FILE + "threads: 3, fio: {offset: 1m, offset_increment: 2m}", 13, 1, 2, 8),
        ("size: 8MiB, fio: {offset: 4m}", 12, 4, 0, 8),
        ("size: 8MiB, fio: {offset: 50%}", None, 512, 0, 8),
        ("fio: {offset: 24m}", None, 24, 0, 1000),
        ("threads: 4, fio: {offset_increment: 25%}", None, 0, 256, 256),
        (FILE + "threads: 4", 8, 0, 0, 8),
        *((FILE + f"threads: 4, rw: {rw}", 8, 0, 2, 2) for rw in ("read", "write", "rw", "trim")),
        (FILE + "threads: 4, rw: read, fio: {offset: 4m}", 12, 4, 2, 2),
        (FILE + "threads: 4, rw: randwrite, fio: {verify: md5}", 8, 0, 2, 2),
        ("threads: 4, rw: read, accounting: grouped", None, 0, 256, 256),
    ],
)
def test_each_job_has_its_range_in_mib(cell_of, params, target, offset, increment, size):
    cell = cell_of(params)
    assert fio.needs(cell).storage.size == (target and target * MIB)
    found = [int(options(cell).get(name, 0)) for name in ("offset", "offset_increment", "size")]
    assert found == [offset * MIB, increment * MIB, size * MIB]


@pytest.mark.parametrize("params", ["fio: {offset: 1g}", "size: 600MiB, fio: {offset: 50%}"])
def test_a_range_past_the_end_of_the_drive_does_not_run(cell_of, params):
    with pytest.raises(TrialError, match="offset"):
        options(cell_of(params))


def test_two_ways_of_pinning_do_not_run_together(cell_of):
    assert "Keep one" in fio.needs(cell_of("cpus: 0, fio: {cpus_allowed: 1}")).skip
