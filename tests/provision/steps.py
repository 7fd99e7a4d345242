"""What the tests of several kinds of server do alike."""

import json
import os
import subprocess
import sys

from hitchhike.model import paths

# All that provisioning writes, but for the logs and apt's lists.
FILES = (
    "find /boot /etc /opt /usr/local /var/lib/dpkg/status /var/lib/hitchhike ! -type d"
    " -printf '%p %s %T@\\n' 2>/dev/null | sort; cat /sys/block/nvme*/queue/scheduler"
)
# All that decides how the host boots.
BOOT = (
    "cat /boot/grub/grub.cfg; grub-editenv list; find /boot /etc/grub.d /etc/default/grub.d"
    " /etc/systemd/network /usr/local/sbin ! -path /etc/default/grub.d 2>/dev/null | sort"
)


def on_server(box):
    return "-i", box.inventory, "--limit", "server"


def check_the_fast_path(box, cli, experiment):
    file = experiment("""
        params: {device: ssd0, size: 32MiB, runtime: 2s, ramp: 0s}
        matrix: {engine: [io_uring-fixed, hitchhike-uring, hitchhike-aio]}
        repeat: 1
    """)
    cli("run", file, *on_server(box), "--out", "run")
    rows = json.loads(cli("show", "run", "--trials", "--format", "json").stdout)
    shares = {row["engine"]: row["fast_path_share"] for row in rows}
    assert shares.pop("io_uring-fixed") == 0
    assert len(shares) == 2 and min(shares.values()) > 0.99
    assert "problem" not in cli("doctor", *on_server(box)).stdout


def check_a_second_provision(box, cli):
    before = box.boot_id(), box.run(FILES)
    assert "nothing to change" in cli("provision", *on_server(box)).stdout
    assert (box.boot_id(), box.run(FILES)) == before


def check_a_rollback(box, cli, stock, boot):
    """`stock` and `boot` are the release and what BOOT said, before the host was provisioned."""
    done = cli("provision", *on_server(box), "--rollback")
    assert done.stdout == f"server: rolled back, on {stock}\n"
    assert box.run("uname -r") == stock
    assert "poll_queues" not in box.run("cat /proc/cmdline")
    assert box.run(BOOT) == boot
    assert "nothing to change" in cli("provision", *on_server(box), "--rollback").stdout


def kernel_request(distribution, base, **changes):
    request = {"what": "kernel", "distribution": distribution, "base": base, "options": {}}
    request |= {"modules": "all", "loaded": "", "series": True, "patches": [], "source": None}
    return request | {"same_source_as": "", "same_compiler_as": ""} | changes


def run_the_build_role(folder, hosts, variables):
    """Have the host `node` get a build, under plain ansible-playbook. Returns what that printed."""
    login = {"import_role": {"name": "preflight", "tasks_from": "login"}}
    tasks = [login | {"vars": {"preflight_login_host": "node"}}]
    tasks += [{"import_role": {"name": "build", "tasks_from": part}} for part in ("stamp", "main")]
    files = {
        "book.yml": [{"hosts": "node", "gather_facts": False, "tasks": tasks}],
        "hosts.yml": {"all": {"hosts": hosts}},
        "variables.yml": variables,
    }
    for name, contents in files.items():
        (folder / name).write_text(json.dumps(contents))
    playbook = [sys.executable, "-P", "-m", "ansible.cli.playbook"]
    done = subprocess.run(
        [*playbook, "-i", "hosts.yml", "-e", "@variables.yml", "book.yml"],
        cwd=folder,
        env=os.environ | {"ANSIBLE_ROLES_PATH": str(paths.data("ansible") / "roles")},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert not done.returncode, done.stdout
    return done.stdout
