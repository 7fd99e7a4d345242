"""Whether a detached run's agent has crashed is told by how it ended, and not by its log."""

import json
import subprocess
import sys

import pytest

from hitchhike.hosts.host import connect
from hitchhike.hosts.inventory import LOCALHOST
from hitchhike.operations.detached import follow, start
from hitchhike.operations.detached.order import State


@pytest.fixture
def phase(tmp_path):
    def ask(service, **state):
        (tmp_path / "order.json").write_text(json.dumps({"service": service}))
        State(**state).save(tmp_path)
        with connect(LOCALHOST) as host:
            return follow._Remote(host, str(tmp_path), []).progress().phase

    return ask


def test_an_agent_that_reboots_after_an_error_is_not_given_up(phase, tmp_path):
    (tmp_path / "log").write_text("Error: the kernel mine did not boot\n")
    assert phase(True, phase="running", pid=2**22 + 1) == "restarting"


def test_a_service_that_systemd_has_given_up_is(phase, tmp_path, monkeypatch):
    (tmp_path / "systemctl").write_text('#!/bin/sh\n[ "$*" = "is-failed hitchhike-run.service" ]')
    (tmp_path / "systemctl").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    assert phase(True, phase="running", pid=2**22 + 1) == "stopped"


def test_so_is_a_plain_process_that_python_cannot_even_start(phase, tmp_path):
    assert phase(False) == "starting"
    subprocess.run(start.plain_agent(sys.executable, str(tmp_path)), capture_output=True)
    assert phase(False) == "stopped"
