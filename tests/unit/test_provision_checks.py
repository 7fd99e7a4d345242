"""What is refused before anything is installed, on a fake root."""

import fcntl
import os
import re
import subprocess

import manual
import pytest
from fake_server import NEW, OLD, FakeServer, Tree, entry

from hitchhike.model import paths

EFI = "sys/firmware/efi/efivars"


@pytest.fixture
def server(tmp_path):
    return FakeServer(tmp_path / "root")


def preflight(server, name):
    lines = server.run("preflight", "/opt/hitchhike").splitlines()
    return [line.partition("=")[2] for line in lines if line.startswith(f"{name}=")]


def problems(server):
    found = [problem.split("|") for problem in preflight(server, "problem")]
    assert all(cause and remedy for _, cause, remedy in found)
    return [name for name, _, _ in found]


@pytest.mark.parametrize(
    ("name", "version", "expected"),
    [
        ("debian", 12, []),
        ("debian", 13, []),
        ("ubuntu", "22.04", []),
        ("ubuntu", "24.04", []),
        ("ubuntu", "20.04", ["distribution"]),
        ("fedora", 41, ["distribution"]),
    ],
)
def test_distributions(server, name, version, expected):
    server.write("etc/os-release", f'ID={name}\nVERSION_ID="{version}"\n')
    assert problems(server) == expected


@pytest.mark.parametrize("python", ["echo Python 3.6.9", "echo not found; exit 127"])
def test_an_old_or_missing_python_is_found_without_python(server, python):
    server.stub("python3", python)
    assert problems(server) == ["python"]


@pytest.mark.parametrize(("value", "expected"), [(b"\1", ["secure-boot"]), (b"\0", [])])
def test_secure_boot(server, value, expected):
    server.write(f"{EFI}/SecureBoot-8be4df61", b"\6\0\0\0" + value)
    assert problems(server) == expected


@pytest.mark.parametrize(("name", "expected"), [("systemd-boot", ["boot-loader"]), ("GRUB 2", [])])
def test_another_boot_loader_is_refused_though_grub_is_installed(server, name, expected):
    server.write(f"{EFI}/LoaderInfo-4a67b082", b"\6\0\0\0" + name.encode("utf-16-le"))
    assert problems(server) == expected


@pytest.mark.parametrize("under", ["lvm", "diskfilter mdraid1x", "btrfs"])
def test_a_grub_that_cannot_write_its_environment_is_refused(server, under):
    server.stub("grub-probe", f"echo {under}")
    assert problems(server) == ["grub-environment"]


@pytest.mark.parametrize(("esp_under", "found"), [("", ["AB12-CD34"]), ("diskfilter", [])])
def test_under_uefi_a_plain_esp_takes_the_trials(server, esp_under, found):
    server.write(f"{EFI}/x", "")
    server.stub("grub-probe", f"case $2 in */efi) echo {esp_under} ;; *) echo diskfilter ;; esac")
    server.stub("findmnt", "echo AB12-CD34")
    assert preflight(server, "esp") == found
    assert problems(server) == ([] if found else ["grub-environment"])


def test_every_pointer_to_the_manual_leads_to_a_heading():
    script = (paths.data("ansible") / "roles/preflight/files/preflight.sh").read_text()
    pointers = re.findall(r"(?:'([^']+)' in )?docs/(\S+\.md)", script)
    assert pointers
    for heading, page in pointers:
        assert heading in manual.headings(manual.TODAY[page])


def test_a_full_disk_is_refused(server):
    server.stub("df", "printf 'head\\n/dev/sda1 9000 8900 100 99%% /\\n'")
    assert problems(server) == ["space"]


def test_the_drivers_of_the_root_disk_and_the_default_route_are_named(server):
    assert preflight(server, "drivers") == ["ahci ext4 mlx5_core sd_mod"]


def test_drivers_are_found_under_lvm_multipath_and_bonds(server):
    server.stub("lsblk", "printf 'dm-0 lvm\\nnvme0n1p2 part\\nnvme0n1 disk\\n'")
    server.write("proc/net/route", "Iface Destination\nbond0 00000000\n")
    server.write("sys/class/net/bond0/uevent", "DEVTYPE=bond\n")
    server.link("sys/class/net/bond0/lower_eth1", "sys/devices/pci0/03/eth1")
    assert preflight(server, "drivers") == ["bonding dm_mod ext4 igb nvme"]


def test_routed_cards_that_udev_named_are_listed_with_their_own_address(server):
    routes = "Iface Destination\nbond0 00000000\neth7 0000000A\n"
    server.write("proc/net/route", routes)
    server.write("sys/class/net/bond0/uevent", "DEVTYPE=bond\n")
    for name in ("enp1s0", "enp2s0", "idle", "eth7"):
        server.card(name)
    for name in ("enp1s0", "enp2s0"):
        server.link(f"sys/class/net/bond0/lower_{name}", f"sys/class/net/{name}")
    server.stub("ip", '[ "$5" = enp1s0 ] || echo "3: link/ether x permaddr 02:00:00:00:00:02"')
    expected = [f"enp{n}s0 02:00:00:00:00:0{n} i40e" for n in (1, 2)]
    assert preflight(server, "interface") == expected


def test_the_modules_are_those_of_the_first_provisioning(server):
    server.write("proc/modules", "nvme 1 0\nahci 1 0\n")
    assert preflight(server, "modules") == ["ahci nvme"]
    server.write("var/lib/hitchhike/original-modules", "ahci\n")
    assert preflight(server, "modules") == ["ahci"]


def test_a_note_that_a_power_cut_left_empty_names_no_kernel(server):
    server.write("var/lib/hitchhike/kernels/0123", "")
    assert preflight(server, "kernel") == []


def package(folder, release):
    tree = Tree(folder / "package")
    control = "Version: 1\nArchitecture: all\nMaintainer: none\nDescription: none\n"
    tree.write("DEBIAN/control", f"Package: linux-image-{release}\n{control}").parent.chmod(0o755)
    tree.write(f"boot/vmlinuz-{release}", "kernel")
    tree.write(f"lib/modules/{release}/modules.builtin", "kernel/fs/ext4/ext4.ko\n")
    tree.write(f"lib/modules/{release}/kernel/drivers/md/dm-mod.ko.xz", "module")
    subprocess.run(["dpkg-deb", "--build", tree.root], check=True, capture_output=True)
    return folder / "package.deb"


def test_a_kernel_without_a_driver_in_use_is_refused(server, tmp_path):
    deb = package(tmp_path, NEW)
    assert f"release={NEW}" in server.run("inspect", "ext4 dm_mod", "", deb)
    assert "uses: ahci igb\n" in server.run("inspect", "ahci ext4 dm_mod igb", "", deb, code=77)


def test_a_kernel_that_would_fill_boot_is_refused(server, tmp_path):
    server.write(f"boot/initrd.img-{OLD}", os.urandom(2 << 20))
    server.stub("df", "printf 'head\\n/dev/sda1 90000 88000 2048 99%% /boot\\n'")
    said = server.run("inspect", "", "", package(tmp_path, NEW), code=77)
    assert "/boot has 2 MiB free" in said


def test_the_oldest_variants_that_nothing_needs_make_room(server, tmp_path):
    default, running, spared, older, newer, newest = (f"6.12.1-stock-0000000{n}" for n in range(6))
    releases = ("6.12.1-theirs", default, running, spared, older, newer, newest)
    for age, release in enumerate(releases):
        os.utime(server.write(f"boot/vmlinuz-{release}", "kernel"), (age, age))
        server.write(f"boot/initrd.img-{release}", os.urandom(1 << 20))
        server.write(f"lib/modules/{release}/some.ko", os.urandom(1 << 16))
    server.write("boot/grub/grubenv", f"saved_entry={entry(default)}\n")
    server.boot(running)
    deb = package(tmp_path, NEW)

    def evicted(free_kib):
        server.stub("df", f"printf 'head\\n/dev/sda1 0 0 {free_kib} 99%% /\\n'")
        names = server.run("inspect", "", spared, deb).partition("evict=")[2].split()
        return [name.removeprefix("linux-image-") for name in names]

    assert evicted(9000) == []
    assert evicted(1200) == [older, newer]
    assert evicted(0) == [older, newer, newest]


def test_a_package_that_would_replace_the_old_kernel_is_refused(server, tmp_path):
    assert "the way back" in server.run("inspect", "", "", package(tmp_path, OLD), code=77)


def test_apt_locks_are_waited_for_with_a_bound(tmp_path):
    """The real apt, on an empty root of its own."""
    for folder in ("var/lib/apt/lists/partial", "var/cache/apt/archives/partial", "var/lib/dpkg"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "var/lib/dpkg/status").touch()
    settings = f'Dir "{tmp_path}";\nDir::State::status "{tmp_path}/var/lib/dpkg/status";\n'
    (tmp_path / "apt.conf").write_text(settings)
    script = paths.data("ansible") / "roles/packages/files/apt.sh"

    def install():
        environment = os.environ | {"APT_CONFIG": str(tmp_path / "apt.conf")}
        command = ["sh", script, "1", "install", "no-such-package"]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == 1
        return done.stdout

    with (tmp_path / "var/lib/apt/lists/lock").open("w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        assert "still locked after 1 s" in install()
    assert "Unable to locate package" in install()


def test_new_tools_replace_ours_and_spare_the_users_files(server, tmp_path):
    prefix = tmp_path / "a prefix"
    for stamp, name in (("one", "old tool"), ("two", "new")):
        server.write(f"{stamp}/bin/{name}", stamp)
        archive = tmp_path / "tools.tar.gz"
        subprocess.run(["tar", "-czf", archive, "-C", server.root / stamp, "bin"], check=True)
        server.run("unpack", archive, prefix, stamp)
        (prefix / "bin/theirs").touch()
    assert sorted(path.name for path in (prefix / "bin").iterdir()) == ["new", "theirs"]
