"""Running playbooks through the real ansible-runner. They touch only a fake root."""

import json
import os
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest
from fake_server import NEW, OLD, FakeServer, entry, menu
from ruamel.yaml import YAML
from test_provision_checks import package

from hitchhike.hosts.inventory import HostSpec
from hitchhike.model import paths
from hitchhike.provision import playbooks

ANSIBLE = paths.data("ansible")
HOSTS = [HostSpec(name, local=True) for name in ("one", "two")]


@pytest.fixture
def play(tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "data", lambda _: tmp_path)
    monkeypatch.setenv("HITCHHIKE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", os.defpath)  # As in a virtual environment that is not activated.
    monkeypatch.setenv("ANSIBLE_ACTION_PLUGINS", str(ANSIBLE / "roles/preflight/action_plugins"))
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
        {"hitchhike_refuse": {"msg": "no\nway"}, "when": "inventory_hostname == bad | d"},
        {"set_fact": {"kernel_release": "{{ inventory_hostname }}"}},
        {"raw": f"touch {tmp_path}/{{{{ inventory_hostname }}}}"},
    )
    one, two = run(variables={"bad": "one"}).values()
    assert (str(one.error), one.error.exit_code) == ("one: no\n  way", 2)
    assert (two.error, two.changed, two.release) == (None, True, "two")
    assert [name for name in ("one", "two", "three") if (tmp_path / name).exists()] == ["two"]
    assert run(HOSTS[:1])["one"].error is None


def test_a_refusal_is_told_by_its_value_and_not_by_its_name(play):
    write, run = play
    write(
        {"name": "Look", "raw": "echo 'error: no'; exit 77", "when": "inventory_hostname == 'one'"},
        {"name": "Refuse", "raw": "exit 2"},
    )
    assert [outcome.error.exit_code for outcome in run().values()] == [2, 1]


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


SYSTEMCTL = """
    units=$HITCHHIKE_ROOT/etc/systemd/system
    case $1 in
    show) [ -e "$units/$2" ] && echo LoadState=loaded || echo LoadState=not-found ;;
    is-enabled) [ -e "$units/$2.enabled" ] ;;
    enable) touch "$units/$2.enabled" ;;
    disable) rm "$units/$2.enabled" ;;
    *) exit 1 ;;
    esac"""
# What the host has when its menu is written decides what it boots.
UPDATE_GRUB = """
    cd "$HITCHHIKE_ROOT"
    if [ -x etc/grub.d/01_hitchhike ] && [ -e etc/default/grub.d/zz-hitchhike.cfg ]; then
        grep -q saved_entry=gnulinux boot/grub/grubenv || exit
        [ -e etc/systemd/system/hitchhike-trial.service.enabled ] || exit
        cp next-grub.cfg boot/grub/grub.cfg
    else
        cp their-grub.cfg boot/grub/grub.cfg
    fi"""
APT_GET = f"""
    case $* in
    *install*) echo kernel > "$HITCHHIKE_ROOT/boot/vmlinuz-{NEW}" ;;
    *purge*) rm "$HITCHHIKE_ROOT/boot/vmlinuz-{NEW}" ;;
    esac"""
SMT = "sys/devices/system/cpu/smt/control"


@pytest.fixture
def server(tmp_path, monkeypatch):
    server = FakeServer(tmp_path / "root")
    server.stub("systemctl", SYSTEMCTL)
    server.stub("update-grub", UPDATE_GRUB)
    server.stub("apt-get", APT_GET)
    server.stub("dpkg-query", f'[ -e "$HITCHHIKE_ROOT/boot/vmlinuz-{NEW}" ] && echo installed')
    server.write("their-grub.cfg", menu(OLD, ours=False))
    server.write("boot/grub/grubenv", "saved_entry=theirs\n")
    server.write(SMT, "on\n")
    for folder in ("etc/grub.d", "etc/systemd/system", "usr/local/sbin"):
        (server.root / folder).mkdir(parents=True)
    monkeypatch.setenv("HITCHHIKE_ROOT", str(server.root))
    return server


@pytest.fixture
def roles(play, server, tmp_path, monkeypatch):
    """Runs the roles on that server, but for the tools and the reboot."""
    monkeypatch.setenv("PATH", f"{server.root}/stubs:{os.defpath}")
    for name in ("roles", "rollback.yml"):
        (tmp_path / name).symlink_to(ANSIBLE / name)
    write, _ = play
    write(
        {"import_role": {"name": "tuning"}},
        {"import_role": {"name": "kernel", "tasks_from": "install"}},
    )
    usual = {
        "ansible_become": False,
        "build_incoming": f"{server.root}/var/lib/hitchhike/incoming",
        "hitchhike_ignore": ["ahci", "mlx5_core", "sd_mod"],
        "hitchhike_kernel_packages": [str(package(tmp_path, NEW))],
    }

    def run(book="book", check=False, **variables):
        options = {"check": check, "variables": usual | variables}
        return playbooks.run(book, tmp_path / "hosts.ini", HOSTS[:1], "Testing", **options)["one"]

    return run


def changes(outcome):
    assert outcome.error is None
    return outcome.changed


def test_the_roles_check_install_once_and_roll_back(server, roles, capsys):
    fresh = server.contents()
    assert changes(roles(check=True)) and server.contents() == fresh
    assert "to do: /usr/local/sbin/hitchhike-boot" in capsys.readouterr().err

    assert changes(roles())
    assert server.grubenv == {"saved_entry": entry(OLD)}
    assert server.read("boot/grub/grub.cfg") == menu(OLD).strip()
    assert (server.root / "var/lib/hitchhike/trial-seconds").read_text() == "600\n"
    assert "smt=off" in server.read("etc/hitchhike-tuning.conf") and server.read(SMT) == "off"
    assert (server.root / "etc/systemd/system/hitchhike-tune.service.enabled").exists()
    for name, mode in (
        ("usr/local/sbin/hitchhike-boot", 0o755),
        ("etc/hitchhike-tuning.conf", 0o644),
    ):
        assert (server.root / name).stat().st_mode & 0o7777 == mode
    assert not (server.root / "var/lib/hitchhike/incoming").exists()

    provisioned = server.contents()
    assert not changes(roles())
    assert changes(roles("rollback", check=True))
    assert server.contents() == provisioned

    assert changes(roles("rollback")) and server.contents() == fresh
    assert not changes(roles("rollback"))


def test_a_provision_that_stopped_after_the_pin_is_rolled_back(server, roles):
    fresh = server.contents()
    server.run("hitchhike-boot", "pin")
    assert changes(roles("rollback")) and server.contents() == fresh


def test_a_setting_that_the_host_does_not_take_is_not_installed(server, roles):
    # A folder takes no value, even from root.
    server.stub("sed", 'case $2 in *governor) echo powersave ;; *) exec /bin/sed "$@" ;; esac')
    (server.root / "sys/devices/system/cpu/cpufreq/policy0/scaling_governor").mkdir(parents=True)
    assert "does not take performance" in str(roles().error)
    assert not list((server.root / "etc").rglob("hitchhike*"))


def test_a_base_configuration_that_is_missing_is_refused(roles):
    outcome = roles(check=True, hitchhike_kernel_packages=[], hitchhike_kernel_base_config="mine")
    assert "mine is missing" in str(outcome.error) and outcome.error.exit_code == 2


@pytest.mark.parametrize(
    "setting", [{"hitchhike_iommu": "on"}, {"hitchhike_kernel_modules": "some"}], ids=str
)
def test_a_setting_that_means_nothing_is_refused_by_name(roles, setting):
    error = roles(check=True, **setting).error
    assert error.exit_code == 2 and next(iter(setting)) in str(error)


def test_a_cards_name_is_kept_until_a_rollback(server, roles):
    server.write("proc/net/route", "Iface Destination\nenp1s0 00000000\n")
    server.card("enp1s0")
    fresh = server.contents()
    assert changes(roles())
    kept = server.read("etc/systemd/network/98-hitchhike-enp1s0.link").splitlines()
    assert {"PermanentMACAddress=02:00:00:00:00:01", "Driver=i40e", "Name=enp1s0"} <= {*kept}
    assert changes(roles("rollback")) and server.contents() == fresh


@pytest.mark.parametrize(("uid", "works"), [(0, True), (1000, False)])
def test_root_needs_no_sudo_and_a_hold_ends_with_a_failed_play(
    play, server, tmp_path, monkeypatch, uid, works
):
    server.stub("id", f"echo {uid}")
    monkeypatch.setenv("PATH", f"{server.root}/stubs:{os.defpath}")
    (tmp_path / "roles").symlink_to(ANSIBLE / "roles")
    hold = {"include_role": {"name": "preflight", "tasks_from": "hold"}}
    tasks = [hold, {"raw": f"cat {server.root}/var/lib/hitchhike/held; false"}]
    (book,) = YAML(typ="safe").load(ANSIBLE / "provision.yml")
    book["tasks"][0]["block"] = tasks
    (tmp_path / "book.yml").write_text(json.dumps([book]))
    variables = {"ansible_become_exe": "/no/sudo", "ansible_become_user": "other"}
    variables |= {"preflight_hold_seconds": 600, "preflight_owner": "our name"}
    error = play[1](HOSTS[:1], variables=variables)["one"].error
    assert error and ("our name" in str(error)) == works
    assert not (server.root / "var/lib/hitchhike/held").exists()
