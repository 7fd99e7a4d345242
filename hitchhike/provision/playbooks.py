"""Runs our playbooks through ansible-runner."""

import json
import os
import shlex
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from hitchhike.hosts import ansible
from hitchhike.hosts.inventory import HostSpec
from hitchhike.hosts.tether import Tether
from hitchhike.model import paths, progress
from hitchhike.provision.events import Events, Outcome

_SSH_ARGUMENTS = (
    "-o ControlMaster=auto -o ControlPersist=60s -o ServerAliveInterval=15 -o ServerAliveCountMax=8"
)
_STOP_SECONDS = 15


def run(
    playbook: str,
    inventory: Path,
    specs: Sequence[HostSpec],
    title: str,
    *,
    check: bool = False,
    variables: Mapping[str, Any] | None = None,
) -> dict[str, Outcome]:
    """Run a playbook of ansible/ on these hosts. One that fails does not stop the others."""
    logs = paths.cache() / "logs"
    logs.mkdir(parents=True, exist_ok=True)
    descriptor, log = tempfile.mkstemp(".log", time.strftime(f"{playbook}-%Y%m%d-%H%M%S-"), logs)
    os.close(descriptor)
    settings = _settings(inventory, specs)
    # A fresh directory, or an earlier run's variables would linger.
    with closing(Tether()) as tether, ansible.readable(inventory) as source:
        tether.start()
        private = tether.folder
        settings["ANSIBLE_SSH_CONTROL_PATH_DIR"] = str(private)
        # Variables in the current folder count for `run`. A playbook sees them only beside itself.
        book = shutil.copy(paths.data("ansible") / f"{playbook}.yml", private)
        ansible.link_variables(Path.cwd(), private)
        (private / "hosts").write_text("".join(f"{spec.name}\n" for spec in specs))
        # Our callers hold the hosts' locks.
        given = {"preflight_locked": True, **ansible.whereabouts(inventory, source)}
        (private / "variables.json").write_text(json.dumps({**given, **(variables or {})}))
        arguments = [f"--inventory={source}", f"--limit=@{private}/hosts"]
        arguments += [f"--extra-vars=@{private}/variables.json", f"--forks={len(specs)}"]
        arguments += ["--check", str(book)] if check else [str(book)]
        events = Events([spec.name for spec in specs], Path(log), check)
        with progress.step(title, lambda: events.task):
            _launch(private, arguments, settings, specs, events)
    return events.finish()


def role_script(role: str, name: str, *arguments: str) -> list[str]:
    """Return the command that runs one of a role's scripts on a host, without Ansible."""
    text = (paths.data("ansible") / f"roles/{role}/files/{name}.sh").read_text()
    return ["sh", "-c", text, name, *arguments]


def _launch(
    private: Path,
    arguments: list[str],
    settings: dict[str, str],
    specs: Sequence[HostSpec],
    events: Events,
) -> None:
    import ansible_runner

    # A password from the inventory is for its own host alone, and Ansible finds it there.
    password = next((spec.become_password for spec in specs if not spec.own_become_password), None)
    # Our own Ansible, which is not on PATH unless the virtual environment was activated.
    command = [sys.executable, "-P", "-m", "ansible.cli.playbook", *arguments]
    command += ["--ask-become-pass"] if password else []
    if "ANSIBLE_HOST_KEY_CHECKING" not in os.environ:  # ansible-runner would turn it off.
        command = ["env", "-u", "ANSIBLE_HOST_KEY_CHECKING", *command]
    progress.command(command)
    abandoned, over = threading.Event(), threading.Event()
    thread, _ = ansible_runner.run_async(
        private_data_dir=str(private),
        project_dir=str(Path.cwd()),  # Where the inventory's relative paths start, as for `run`.
        binary="sh",
        cmdline=shlex.join(["-c", 'echo $$ > "$0"; exec "$@"', f"{private}/pid", *command]),
        envvars=settings,
        passwords={r"BECOME password.*:\s*$": password} if password else None,
        suppress_env_files=True,
        event_handler=events.take,
        cancel_callback=abandoned.is_set,
        finished_callback=lambda _: over.set(),
        settings={"pexpect_timeout": 1},
        quiet=True,
    )
    try:
        thread.join()
    except KeyboardInterrupt:
        # The runner would kill Ansible outright, and leave its workers and their builds running.
        with suppress(OSError, ValueError):
            os.kill(int((private / "pid").read_text()), signal.SIGTERM)
        over.wait(_STOP_SECONDS)
        abandoned.set()
        raise


def _settings(inventory: Path, specs: Sequence[HostSpec]) -> dict[str, str]:
    ssh_args = [ansible.ask(inventory, "ssh_args"), _SSH_ARGUMENTS]
    if not any(spec.login_password for spec in specs):
        ssh_args.append("-o BatchMode=yes")
    return ansible.ENVIRONMENT | {
        "ANSIBLE_SSH_ARGS": " ".join(ssh_args),
        "ANSIBLE_ROLES_PATH": str(paths.data("ansible") / "roles"),
        "ANSIBLE_TIMEOUT": "60",
        "ANSIBLE_PIPELINING": "true",
        "ANSIBLE_PYTHON_INTERPRETER": "/usr/bin/python3",
        "ANSIBLE_DISPLAY_SKIPPED_HOSTS": "false",
    }
