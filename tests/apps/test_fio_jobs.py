"""What fio really does with the jobs that the workload gives it."""

import json
from collections import Counter

import pytest

from hitchhike.model.trial import Site
from hitchhike.model.units import MIB
from hitchhike.workloads import fio


@pytest.fixture
def run(here, tmp_path):
    """Returns the jobs' report, and the offset and size of every read."""

    def run(options, **given):
        given |= dict(fio.option(*entry) for entry in options.items())
        cell = fio.resolve({"directory": "/", "size": MIB, "engine": "libaio", "depth": 4} | given)
        size, path = fio.needs(cell).storage.size, tmp_path / "file"
        here.program("reads", "--fill", f"--size={size}", path)
        command = fio.command(cell, Site(f"{here.prefix}/bin/fio", (str(path),), size, True, 1))
        output = here.host.run([*command, f"--write_lat_log={tmp_path}/job", "--log_offset=1"])
        logs = [log.read_text() for log in tmp_path.glob("job_clat.*")]
        fields = [line.split(", ") for log in logs for line in log.splitlines()]
        return json.loads(output.stdout)["jobs"][0], [(int(f[4]), int(f[3])) for f in fields]

    return run


def test_sequential_jobs_cover_the_range_once_a_pass(run):
    _, reads = run({}, rw="read", threads=4, ios=512)
    assert Counter(reads) == {(offset, 4096): 2 for offset in range(0, MIB, 4096)}


def test_no_read_passes_the_end_of_the_file(run):
    job, reads = run({"offset": "0.5MiB"}, ios=1000)
    assert (job["read"]["io_bytes"], job["read"]["short_ios"]) == (1000 * 4096, 0)
    assert MIB // 2 <= min(reads)[0] < MIB < max(reads)[0] < 3 * MIB // 2


def test_ios_counts_reads_of_mixed_sizes(run):
    _, reads = run({"bssplit": "16KiB/50:64k/50"}, ios=300)
    assert len(reads) == 300 and {size for _, size in reads} == {16 << 10, 64 << 10}
