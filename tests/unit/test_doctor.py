"""`hitchhike doctor`. tests/provision has it on a server, before and after provisioning."""

import socket

from hitchhike.hosts.facts import Facts
from hitchhike.hosts.host import Host
from hitchhike.hosts.inventory import HostSpec
from hitchhike.model import method
from hitchhike.provision import readiness


def test_a_ready_controller_passes(cli):
    report = cli("doctor").stdout
    assert "the packages for the lab VM are installed" in report and "problem" not in report


def test_what_the_controller_lacks_comes_with_a_remedy(cli, tmp_path):
    (tmp_path / "file").touch()
    environment = {"PATH": str(tmp_path), "HITCHHIKE_CACHE": str(tmp_path / "file/cache")}
    report = " ".join(cli("doctor", env=environment, code=1).stdout.split())
    assert "problem ssh is missing Run: sudo apt-get install openssh-client" in report
    assert "is not writable: Not a directory Name another directory" in report
    assert "qemu-system-x86" in report


def test_a_host_that_is_down_is_a_finding(cli, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        line = f"down ansible_host=127.0.0.1 ansible_port={closed.getsockname()[1]}\n"
        (tmp_path / "hosts.ini").write_text(line)
        assert "down\n  problem  cannot connect" in cli("doctor", "-i", "hosts.ini", code=1).stdout
        assert "down: cannot connect" in cli("provision", "-i", "hosts.ini", code=1).stderr


class Provisioned(Host):
    def __init__(self, **facts):
        self.spec = HostSpec("one")
        said = dict.fromkeys(("series", "tool_fio", "tool_reads", "allowed_cpus", "uid"), "1")
        said |= dict.fromkeys(("system", "version", "memory_kib", "user"), "1")
        said |= {"kernel": "6.12.1 #1", "tools_method": str(method.CURRENT)}
        self.facts = Facts.parse(said | facts)

    def require_root(self, purpose):
        pass

    def counters(self):
        return {"batches": 0, "fast_segments": 0, "fallback_segments": 0}


def complaints(host):
    return [finding for finding in readiness.examine(host) if finding.level != "ok"]


def test_an_untuned_host_gets_warnings():
    findings = complaints(Provisioned(governor="powersave", smt="on"))
    assert [finding.level for finding in findings] == ["warning"] * 3
    for finding, word in zip(findings, ("governor", "smt", "devices"), strict=True):
        assert word in finding.remedy


def test_reads_that_merging_passed_over_get_a_warning():
    host = Provisioned()
    passed = {"unmerged_alone": 900, "unmerged_vectored": 100}
    host.counters = lambda: Provisioned.counters(host) | {"redone_segments": 0} | passed
    (finding,) = readiness.since_boot(host)
    assert finding.level == "warning" and "1,000 reads" in finding.text
    assert "hold" in finding.remedy


def test_tools_of_another_release_get_a_warning():
    finding = complaints(Provisioned(tools_method=str(method.FIRST)))[0]
    assert "of another release" in finding.text and "provision" in finding.remedy
