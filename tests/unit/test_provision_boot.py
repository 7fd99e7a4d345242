"""hitchhike-boot, on a fake root. tests/provision has it under the real GRUB."""

import os
import subprocess

import pytest
from fake_server import NEW, OLD, FakeServer, entry, menu

from hitchhike.hosts.inventory import HostSpec
from hitchhike.model import paths
from hitchhike.model.errors import HostError
from hitchhike.operations import machines
from hitchhike.provision import boot

SETTINGS = "etc/default/grub.d/zz-hitchhike.cfg"


@pytest.fixture
def fresh(tmp_path):
    return FakeServer(tmp_path)


@pytest.fixture
def server(fresh):
    """Pinned, and with a newer kernel installed."""
    fresh.run("hitchhike-boot", "pin")
    fresh.write("var/lib/hitchhike/trial-seconds", "600\n")
    fresh.write(f"boot/vmlinuz-{NEW}", "kernel")
    fresh.write(f"boot/config-{NEW}", "CONFIG_SOFT_WATCHDOG=y\n")
    fresh.write("boot/grub/grub.cfg", menu(NEW, OLD))
    return fresh


def on_trial(server, arguments="a=1"):
    server.run("hitchhike-boot", "arm", NEW, arguments)
    server.boot(NEW, server.grubenv["hitchhike_next"])


def test_the_running_kernel_is_pinned_before_a_newer_one_becomes_entry_0(fresh):
    fresh.write("boot/grub/grub.cfg", menu("6.9.0-never-booted", OLD, ours=False))
    fresh.write("boot/grub/grubenv", f"saved_entry={entry('6.9.0-never-booted')}\n")
    fresh.run("hitchhike-boot", "pin")
    assert fresh.grubenv == {"saved_entry": entry(OLD)}


def test_an_interrupted_pin_remembers_the_hosts_own_default(fresh):
    fresh.write("boot/grub/grubenv", "saved_entry=theirs\n")
    fresh.run("hitchhike-boot", "pin")
    (fresh.root / "var/lib/hitchhike/original").unlink()
    fresh.run("hitchhike-boot", "pin")
    fresh.run("hitchhike-boot", "unpin")
    assert fresh.grubenv == {"saved_entry": "theirs"}


def test_a_menu_that_is_older_than_our_settings_is_written_again(server):
    server.write(SETTINGS, "")
    os.utime(server.root / "boot/grub/grub.cfg", (0, 0))
    assert server.run("hitchhike-boot", "refresh") == "changed: /boot/grub/grub.cfg\n"
    assert server.run("hitchhike-boot", "refresh") == ""


def test_the_pin_follows_a_menu_that_renames_its_entries(fresh):
    fresh.run("hitchhike-boot", "pin")
    fresh.write("next-grub.cfg", menu(OLD).replace("UUID", "OTHER"))
    fresh.run("hitchhike-boot", "refresh")
    assert fresh.grubenv == {"saved_entry": entry(OLD).replace("UUID", "OTHER")}


def test_a_trial_leaves_the_default_and_its_arguments_alone(server):
    server.run("hitchhike-boot", "once", NEW, "a=1")
    environment = server.grubenv
    assert {"a=1", "panic=10", "softdog.soft_margin=660"} <= {
        *environment.pop("hitchhike_next").split()
    }
    assert environment == {"saved_entry": entry(OLD), "next_entry": entry(NEW)}
    assert server.read("systemctl.log").endswith("reboot")


@pytest.mark.parametrize("release", ["6.12.1", "6.13.0-other"])
def test_a_kernel_without_an_entry_is_refused(server, release):
    server.write(f"boot/vmlinuz-{release}", "kernel")
    assert "no entry" in server.run("hitchhike-boot", "once", release, code=1)
    assert "next_entry" not in server.grubenv and "reboot" not in server.read("systemctl.log")


@pytest.mark.parametrize("grub", [menu(NEW), menu(NEW, OLD, ours=False)])
def test_no_trial_starts_without_a_way_back(server, grub):
    server.write("boot/grub/grub.cfg", grub)
    assert "no way back" in server.run("hitchhike-boot", "arm", NEW, code=1)


def test_a_trial_that_nobody_accepts_reboots(server):
    on_trial(server)
    server.run("hitchhike-boot", "watch")
    assert server.read("systemctl.log").endswith("reboot")
    # Also where GRUB could not clear its own one-shot entry.
    assert server.grubenv == {"saved_entry": entry(OLD)}
    assert "last_trial=expired" in server.run("hitchhike-boot", "status")


def test_accepting_stops_both_watchdogs_and_keeps_the_default(server):
    on_trial(server)
    for name, identity in (("watchdog0", "iTCO_wdt"), ("watchdog1", "Software Watchdog")):
        server.write(f"sys/class/watchdog/{name}/identity", f"{identity}\n")
        server.write(f"dev/{name}", "")
    assert "pending=1" in server.run("hitchhike-boot", "status")
    server.run("hitchhike-boot", "accept")
    server.run("hitchhike-boot", "watch")
    assert "reboot" not in server.read("systemctl.log")
    assert (server.read("dev/watchdog0"), server.read("dev/watchdog1")) == ("", "V")
    assert server.grubenv == {"saved_entry": entry(OLD)}


def test_other_arguments_are_another_kernel(server):
    on_trial(server)
    server.run("hitchhike-boot", "keep", "a=1")
    same = server.run("hitchhike-boot", "status", NEW, "a=1")
    assert "is_running=1" in same and "is_default=1" in same and "pending" not in same
    for other in ("a=2", ""):
        assert "is_" not in server.run("hitchhike-boot", "status", NEW, other)
    server.run("hitchhike-boot", "arm", OLD)
    assert server.grubenv["hitchhike_next"].startswith("a=1 ")


def test_the_menu_names_the_default_for_a_grub_that_cannot_read_it(server):
    assert f'set default="{entry(OLD)}"' in server.run("01_hitchhike")


def test_ubuntus_boot_without_an_initramfs_is_turned_off():
    settings = paths.data("ansible") / "roles/kernel/files/zz-hitchhike.cfg"
    line = 'GRUB_FORCE_PARTUUID=1234; . "$0"; echo "[$GRUB_FORCE_PARTUUID]"'
    assert subprocess.check_output(["sh", "-c", line, settings], text=True) == "[]\n"


def test_a_trial_that_grub_never_took_is_told_from_one_that_failed(server):
    server.run("hitchhike-boot", "arm", NEW)
    found = dict(line.split("=") for line in server.run("hitchhike-boot", "status").split())
    assert "did not take" in boot._render(HostSpec("one"), "kernel_diagnosis", kernel_boot=found)


def test_trials_go_on_the_esp_only_once_the_menu_looks_there(server):
    server.write("var/lib/hitchhike/esp", "AB12-CD34\n")
    assert "Mount /boot/efi" in server.run("hitchhike-boot", "arm", NEW, code=1)
    server.write("boot/grub/grub.cfg", server.run("01_hitchhike") + menu(NEW, OLD))
    assert "Mount /boot/efi" in server.run("hitchhike-boot", "arm", NEW, code=1)

    server.write("boot/efi/EFI/debian/grub.cfg", "")
    server.stub("findmnt", "echo AB12-CD34")
    server.run("hitchhike-boot", "arm", NEW)
    assert f"next_entry={entry(NEW)}" in server.read("boot/efi/EFI/hitchhike/grubenv")
    assert server.grubenv == {"saved_entry": entry(OLD)}
    server.run("hitchhike-boot", "unpin")
    assert [path.name for path in (server.root / "boot/efi/EFI").iterdir()] == ["debian"]


def test_the_pin_stays_while_grub_is_told_to_read_it(server):
    server.write(SETTINGS, "")
    assert "--rollback" in server.run("hitchhike-boot", "unpin", code=1)
    assert server.grubenv == {"saved_entry": entry(OLD)}


def test_the_controller_waits_and_explains_as_the_role_does():
    spec = HostSpec("one", variables={"hitchhike_trial_seconds": "100"})
    assert boot._render(spec, "kernel_patience") == str(2 * 900 + 100 + 60)
    expired, armed = (
        boot._render(spec, "kernel_diagnosis", kernel_boot={"last_trial": ending})
        for ending in ("expired", "armed")
    )
    assert expired.startswith("It booted") and "not reached in 100 s. See" in expired
    assert armed == "It panicked, hung or was not loaded. The host's console shows why."


def test_a_crashed_server_gets_the_time_that_its_inventory_gives(monkeypatch):
    monkeypatch.setattr(boot, "_POLL_SECONDS", 0)
    monkeypatch.setattr(boot, "_render", lambda spec, name: spec.variables[name])
    server = machines.Server(HostSpec("gone", variables={"kernel_patience": 0}), None, None)
    with pytest.raises(HostError, match="did not come back within 0s"):
        server._switch(OLD)
