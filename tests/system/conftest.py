"""The VM of `lab up`, as an ordinary host of an inventory."""

import os
import socket
import subprocess
import sys

import pytest
from ruamel.yaml import YAML

from hitchhike.hosts.host import connect
from hitchhike.hosts.inventory import from_variables
from hitchhike.operations.run import Request, run
from hitchhike.operations.where import Where


@pytest.fixture(scope="session")
def lab_command(own_lab_cache):
    """Runs `hitchhike lab`."""

    def lab(*arguments):
        return subprocess.check_output(
            [sys.executable, "-m", "hitchhike", "lab", *arguments],
            env=os.environ | {"HITCHHIKE_CACHE": str(own_lab_cache)},
            stdin=subprocess.DEVNULL,
            text=True,
        )

    lab("up")
    port = YAML().load(lab("inventory"))["all"]["hosts"]["lab"]["ansible_port"]
    yield lab
    lab("down")
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))


@pytest.fixture(scope="session")
def lab_variables(lab_command):
    return YAML(typ="safe").load(lab_command("inventory"))["all"]["hosts"]["lab"]


@pytest.fixture(scope="session")
def guest(lab_variables):
    """A connection to that VM, beside any that the product makes."""
    with connect(from_variables("lab", lab_variables)) as host:
        yield host


@pytest.fixture
def inventory(lab_variables, tmp_path):
    """Writes the lab's inventory, with other variables or with more hosts like it."""

    def write(others=None, **variables):
        lab = lab_variables | variables
        hosts = {name: lab | changes for name, changes in (others or {}).items()} | {"lab": lab}
        YAML().dump({"all": {"hosts": hosts}}, tmp_path / "inventory.yaml")
        return tmp_path / "inventory.yaml"

    return write


@pytest.fixture
def go(experiment, tmp_path):
    """Runs the text of a `command` experiment, on this machine unless told otherwise."""
    outs = (tmp_path / f"out{number}" for number in range(99))

    def go(text, where=None, out=None, **options):
        request = Request(experiment(text, "command"), out or next(outs), **options)
        return run(request, where or Where(local=True))

    return go
