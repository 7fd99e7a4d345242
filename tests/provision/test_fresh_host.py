"""Runs on a server that was never provisioned: sudo's password, apt's timers, and SPDK's drive."""

from pathlib import Path

import pytest
import server
import server_image

from hitchhike.hosts.host import connect
from hitchhike.model.errors import RefusedError
from hitchhike.operations.run import Request, run
from hitchhike.operations.where import Where

pytestmark = pytest.mark.slow

REPORT = Path(__file__).parents[1] / "data/fio-outputs/plain_randread.json"


@pytest.fixture(scope="module")
def box(boot_server, tmp_path_factory):
    with boot_server(server.create(tmp_path_factory.mktemp("fresh"))) as booted:
        yield booted


def test_apts_timers_are_stopped_for_a_run(box, experiment, tmp_path):
    box.run("systemctl unmask apt-daily.timer apt-daily.service; systemctl start apt-daily.timer")
    path = experiment("command: {run: '! systemctl is-active apt-daily.timer'}", "command")
    (record,) = run(Request(path, tmp_path / "out"), Where(box.inventory)).records
    assert record.status == "ok"
    assert box.run("systemctl is-active apt-daily.timer") == "active"


def test_a_drive_is_lent_to_spdk_and_comes_back(box, experiment, tmp_path):
    """A script stands in for SPDK's fio. It says who has the controller that it was given."""
    script = r"""#!/bin/sh
        address=$(echo "$*" | sed -n 's/.*traddr=\(....\)\.\(..\)\.\(....\) ns=1.*/\1:\2:\3/p')
        readlink "/sys/bus/pci/devices/$address/driver" >&2 && cat /tmp/report
    """
    with connect(box.spec) as host:
        host.write("/tmp/fio", script)
        host.put(REPORT, "/tmp/report")
        host.run("chmod +x /tmp/fio")
    plugin = "/lib/x86_64-linux-gnu/libm.so.6"
    box.configure(hitchhike_spdk_fio="/tmp/fio", hitchhike_spdk_plugin=plugin)
    path = experiment("params: {engine: spdk, size: 1MiB, ramp: 0s}")
    pages = box.run("cat /proc/sys/vm/nr_hugepages")
    result = run(Request(path, tmp_path / "out"), Where(box.inventory))
    (record,) = result.records
    assert record.status == "ok", record.reason
    assert "uio_pci_generic" in (result.raw(record) / "stderr").read_text()
    with connect(box.spec) as host:
        assert host.resolve("ssd0").pci
    assert box.run("cat /proc/sys/vm/nr_hugepages") == pages


def test_sudo_that_wants_a_password_fails_at_once_or_is_given_it(box, experiment, tmp_path):
    user = server_image.USER
    box.run(f"echo '{user}:open sesame' | chpasswd; sed -i s/NOPASSWD:// /etc/sudoers.d/*")
    path = experiment("command: {run: 'test -w {device}'}\nparams: {size: 1MiB}", "command")
    for password, words in ((None, "wants a password"), ("wrong", "refuses the password")):
        with pytest.raises(RefusedError, match=words):
            run(Request(path, tmp_path / "out"), Where(box.inventory, become_password=password))
    result = run(
        Request(path, tmp_path / "out"), Where(box.inventory, become_password="open sesame")
    )
    assert [record.status for record in result.records] == ["ok"]
