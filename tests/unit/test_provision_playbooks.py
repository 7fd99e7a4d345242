"""Running playbooks through the real ansible-runner. These playbooks touch no machine."""

import json
import os
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest

from hitchhike.hosts.inventory import HostSpec
from hitchhike.model import paths
from hitchhike.provision import playbooks

HOSTS = [HostSpec(name, local=True) for name in ("one", "two")]


@pytest.fixture
def play(tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "data", lambda _: tmp_path)
    monkeypatch.setenv("HITCHHIKE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", os.defpath)  # As in a virtual environment that is not activated.
    (tmp_path / "hosts.ini").write_text("one\ntwo\nthree\n[all:vars]\nansible_connection=local\n")

    def write(*tasks):
        book = [{"hosts": "all", "gather_facts": False, "tasks": tasks}]
        (tmp_path / "book.yml").write_text(json.dumps(book))

    def run(hosts=HOSTS, **options):
        return playbooks.run("book", tmp_path / "hosts.ini", hosts, "Testing", **options)

    return write, run


def test_hosts_fail_alone_and_variables_do_not_linger(play, tmp_path):
    write, run = play
    write(
        {"name": "Refuse", "fail": {"msg": "no\nway"}, "when": "inventory_hostname == bad | d"},
        {"set_fact": {"kernel_release": "{{ inventory_hostname }}"}},
        {"raw": f"touch {tmp_path}/{{{{ inventory_hostname }}}}"},
    )
    one, two = run(variables={"bad": "one"}).values()
    assert (str(one.error), one.error.exit_code) == ("one: no\n  way", 2)
    assert (two.error, two.changed, two.release) == (None, True, "two")
    assert [name for name in ("one", "two", "three") if (tmp_path / name).exists()] == ["two"]
    assert run(HOSTS[:1])["one"].error is None


def test_a_host_that_ansible_never_reached_has_failed(play):
    write, run = play
    write({"debug": {}})
    outcomes = run([HOSTS[0], replace(HOSTS[1], name="unlisted")])
    assert outcomes["one"].error is None
    assert "Ansible stopped early" in str(outcomes["unlisted"].error)


def test_the_password_reaches_ansible_and_no_log(play, tmp_path):
    write, run = play
    sudo = tmp_path / "sudo"
    sudo.write_text(
        '#!/bin/sh\nwhile [ "$1" != -p ]; do shift; done\nprintf %s "$2" >&2\nread -r given\n'
        '[ "$given" = "s3 cret" ] && shift 4 && exec "$@"\n'
    )
    sudo.chmod(0o755)
    become = {"become": True, "become_user": "other", "become_exe": str(sudo)}
    write({"raw": "echo 'error: a cause'; echo 'remedy: a way'; exit 3", **become})
    error = run([replace(HOSTS[0], become_password="s3 cret")])["one"].error
    assert str(error).startswith("one: a cause\n  a way\n  The log is ") and error.exit_code == 1
    assert "s3 cret" not in next(tmp_path.glob("cache/logs/*.log")).read_text()


def test_an_interruption_ends_the_running_task(play, tmp_path):
    write, _ = play
    task = "echo $$ > pid.partial; mv pid.partial pid; sleep 90; touch finished"
    write({"raw": f"cd {tmp_path}; {task}"})
    code = (
        # A shell ignores SIGINT for its background jobs, and that is inherited.
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "import pathlib, hitchhike.provision.playbooks as p; here = pathlib.Path.cwd()\n"
        "p.paths.data = lambda _: here\n"
        "p.run('book', here / 'hosts.ini', [p.HostSpec('one')], 'Testing')"
    )
    with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path) as controller:
        while not (tmp_path / "pid").exists():
            assert controller.poll() is None
            time.sleep(0.1)
        controller.send_signal(signal.SIGINT)
    status = Path("/proc", (tmp_path / "pid").read_text().strip(), "status")
    assert not status.exists() or "zombie" in status.read_text()
    assert not (tmp_path / "finished").exists()


@pytest.mark.parametrize("command", ["provision", "doctor"])
def test_a_broken_inventory_fails(cli, tmp_path, command):
    (tmp_path / "inventory.yaml").write_text("all:\n  hosts: [\n")
    assert "cannot use this inventory" in cli(command, "-i", "inventory.yaml", code=2).stderr
