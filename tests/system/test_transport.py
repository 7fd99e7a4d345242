"""Commands over SSH, on the lab VM."""

import pytest

from hitchhike.model.errors import CommandError


def test_output_and_exit_code_arrive_whole(lab):
    done = lab.run("seq 100000; echo oops >&2; exit 3", check=False)
    assert (done.exit_code, done.stderr) == (3, "oops\n")
    assert done.stdout.split() == [str(n) for n in range(1, 100001)]


def test_a_missed_deadline_ends_the_job_on_the_host(lab):
    with pytest.raises(CommandError, match="stopped after"):
        lab.run("echo $$ > /run/job.pid; exec sleep 600", timeout=3)
    assert lab.run("kill -0 $(cat /run/job.pid)", check=False).stderr.count("No such process")


def test_drives_are_found_by_serial_number(lab):
    drives = [lab.resolve(name) for name in ("ssd0", "ssd1")]
    assert [drive.serial for drive in drives] == ["HITCHHIKE-SSD0", "HITCHHIKE-SSD1"]
    assert all(d.size == 1 << 30 and d.scheduler == "none" and d.polls for d in drives)
