"""The playbooks keep off a host that a run holds. Only the tasks that look are run."""

import json
import os
import subprocess
import sys

import pytest
from fake_server import FakeServer

from hitchhike.hosts.host import connect
from hitchhike.hosts.inventory import LOCALHOST
from hitchhike.model import paths
from hitchhike.model.errors import RefusedError
from hitchhike.provision import playbooks

ROLES = paths.data("ansible") / "roles"


@pytest.fixture
def book(tmp_path, monkeypatch):
    """The preflight role alone, on this machine."""
    monkeypatch.setenv("HITCHHIKE_ROOT", str(tmp_path))
    monkeypatch.setenv("HITCHHIKE_LOCK_DIR", str(tmp_path))
    monkeypatch.setenv("HITCHHIKE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(paths, "data", lambda _: tmp_path)
    (tmp_path / "roles").symlink_to(ROLES)
    ignored = ["distribution", "architecture", "systemd", "space", "boot-loader"]
    host = {"ansible_connection": "local", "ansible_become": False, "hitchhike_ignore": ignored}
    (tmp_path / "hosts.json").write_text(json.dumps({"all": {"hosts": {"localhost": host}}}))
    play = {"hosts": "all", "gather_facts": False, "roles": ["preflight"]}
    (tmp_path / "book.yml").write_text(json.dumps([play]))
    return tmp_path


def bare(book):
    command = [sys.executable, "-Pm", "ansible.cli.playbook", "-ihosts.json", "book.yml"]
    settings = os.environ | {"LC_ALL": "C.UTF-8"}
    return subprocess.run(command, cwd=book, env=settings, input="", capture_output=True, text=True)


def test_a_bare_playbook_refuses_a_host_that_a_run_holds(book):
    with connect(LOCALHOST) as host:
        host.claim("my run")
        refused = bare(book)
    assert refused.returncode and "another run is using this host: my run" in refused.stdout
    assert not bare(book).returncode


def test_a_detached_run_holds_its_host_between_boots(book):
    (book / "var/lib/hitchhike/detached").mkdir(parents=True)
    (book / "var/lib/hitchhike/detached/owner").write_text("my run\n")
    done = subprocess.run(["sh", ROLES / "preflight/files/idle.sh"], capture_output=True, text=True)
    assert done.returncode == 77 and "using this host: my run" in done.stdout


def test_a_hold_keeps_others_off_until_it_runs_out(tmp_path):
    server = FakeServer(tmp_path)
    server.run("hold", "600", "my run")
    assert "using this host: my run" in server.run("idle", "another", code=77)
    server.run("idle", "my run")
    server.run("hold", "-1", "my run")
    server.run("idle", "another")


def test_provision_goes_on_under_its_own_lock_but_only_on_that_machine(book):
    def provision(boot_id):
        variables = {"preflight_boot_ids": {"localhost": boot_id}}
        outcomes = playbooks.run("book", book / "hosts.json", [LOCALHOST], "", variables=variables)
        return outcomes["localhost"].error

    with connect(LOCALHOST) as host:
        host.claim("hitchhike provision")
        assert provision(host.facts.boot_id) is None
        refusal = provision("another")
    assert isinstance(refusal, RefusedError) and "reached another machine" in str(refusal)
