"""Whether a detached run's agent has crashed is told by a file, and not by the words in its log."""

import json
import subprocess
import sys

import pytest

from hitchhike.hosts.host import connect
from hitchhike.hosts.inventory import LOCALHOST
from hitchhike.operations.detached import follow
from hitchhike.operations.detached.order import State


@pytest.fixture
def phase(tmp_path):
    (tmp_path / "order.json").write_text(json.dumps({"service": True}))

    def ask(**state):
        State(**state).save(tmp_path)
        with connect(LOCALHOST) as host:
            return follow._Remote(host, str(tmp_path), []).progress().phase

    return ask


def test_an_agent_that_reboots_after_an_error_is_not_given_up(phase, tmp_path):
    (tmp_path / "log").write_text("Error: the kernel mine did not boot\n")
    assert phase(phase="running", pid=2**22 + 1) == "restarting"


def test_one_that_crashes_before_it_has_begun_is(phase, tmp_path):
    assert phase() == "starting"
    agent = [sys.executable, "-P", "-m", "hitchhike.operations.detached", tmp_path]
    assert subprocess.run(agent, capture_output=True).returncode == 1  # Its order lacks fields.
    assert phase() == "stopped"
