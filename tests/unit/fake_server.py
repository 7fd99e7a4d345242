"""A folder that looks like a Debian server to our scripts, with stubs for its programs."""

import os
import subprocess
import sys

from hitchhike.model import paths

OLD, NEW = "6.1.0-9-amd64", "6.12.1-hitchhike-0123abcd"

_STUBS = {
    "uname": '[ "$1" = -m ] && echo x86_64 || cat "$HITCHHIKE_ROOT/release"',
    "systemctl": 'echo "$*" >> "$HITCHHIKE_ROOT/systemctl.log"',
    "update-grub": 'cp "$HITCHHIKE_ROOT/next-grub.cfg" "$HITCHHIKE_ROOT/boot/grub/grub.cfg"',
    "grub-editenv": """
        file=$1 verb=$2; shift 2
        touch "$file"
        for pair; do
            sed -i "/^${pair%%=*}=/d" "$file"
            [ "$verb" = unset ] || echo "$pair" >> "$file"
        done""",
    "grub-probe": '[ "$1" != --target=fs ] || echo ext2',
    "findmnt": '[ "$2" = FSTYPE ] && echo ext4 || echo /dev/sda1',
    "lsblk": "printf 'sda1 part\\nsda disk\\n'",
    "python3": "echo Python 3.11.2",
    "df": "printf 'head\\n/dev/sda1 9000000 0 9000000 0%% /\\n'",
    "dpkg-query": "exit 1",
    "ip": "",
    "udevadm": "echo ID_NET_DRIVER=i40e",
    "sleep": "",
    "sync": "",
}


def entry(release):
    return f"gnulinux-advanced-UUID>gnulinux-{release}-advanced-UUID"


def menu(*releases, ours=True):
    lines = ['set default="${saved_entry}"', "save_env hitchhike_next"] if ours else []
    lines += ["menuentry 'Debian' $menuentry_id_option 'gnulinux-simple-UUID' {", "}"]
    lines += ["submenu 'Advanced' $menuentry_id_option 'gnulinux-advanced-UUID' {"]
    for release in releases:
        for kind in ("recovery", "advanced"):
            lines += [f"\tmenuentry 'Debian' --id 'gnulinux-{release}-{kind}-UUID' {{"]
            lines += [f"\t\tlinux /vmlinuz-{release}" + " ${hitchhike_arguments}" * ours, "\t}"]
    return "\n".join([*lines, "}\n"])


class Tree:
    def __init__(self, root):
        self.root = root

    def write(self, name, contents):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return path


class FakeServer(Tree):
    def __init__(self, root):
        super().__init__(root)
        for name, body in _STUBS.items():
            self.stub(name, body)
        self.write("etc/os-release", 'ID=debian\nVERSION_ID="12"\n')
        self.write("boot/grub/grub.cfg", menu(OLD, ours=False))
        self.write("next-grub.cfg", menu(OLD))
        self.write("proc/net/route", "Iface Destination\neth0 00000000\neth1 0000000A\n")
        for name in ("boot/grub/grubenv", "run/systemd/system/x", "var/tmp/x", "systemctl.log"):
            self.write(name, "")
        for name in ("vmlinuz", "initrd.img", "config"):
            self.write(f"boot/{name}-{OLD}", "CONFIG_SMP=y\n")
        modules = ["ahci", "sd_mod", "ext4", "mlx5_core", "igb", "bonding", "dm-mod", "nvme"]
        self.write(f"lib/modules/{OLD}/modules.dep", "".join(f"x/{m}.ko:\n" for m in modules))
        self.write(f"lib/modules/{OLD}/modules.builtin", "")
        self.device("class/block/sda", "pci0/01/host0/disk/sda", {"01": "ahci", "disk": "sd_mod"})
        self.device("class/net/eth0", "pci0/02/eth0", {"02": "mlx5_core"})
        self.device("class/net/eth1", "pci0/03/eth1", {"03": "igb"})
        self.boot(OLD)

    def read(self, name):
        return (self.root / name).read_text().strip()

    def link(self, name, target):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / target).mkdir(parents=True, exist_ok=True)
        (self.root / name).symlink_to(self.root / target)

    def stub(self, name, body):
        self.write(f"stubs/{name}", f"#!/bin/sh\n{body}\n").chmod(0o755)

    def device(self, name, path, drivers):
        self.write(f"sys/devices/{path}/uevent", "")
        self.link(f"sys/{name}", f"sys/devices/{path}")
        for level, module in drivers.items():
            folder = path[: path.index(level) + len(level)]
            self.link(f"sys/devices/{folder}/driver/module", f"sys/module/{module}")

    def card(self, name):
        """Add a network card that udev has renamed."""
        self.device(f"class/net/{name}", f"pci0/{name}/net", {})
        self.link(f"sys/class/net/{name}/device/driver", "sys/bus/pci/drivers/i40e")
        for file, value in (("name_assign_type", 4), ("type", 1), ("address", "02:00:00:00:00:01")):
            self.write(f"sys/class/net/{name}/{file}", f"{value}\n")

    def boot(self, release, arguments=""):
        self.write("release", release)
        self.write("proc/cmdline", f"ro {arguments}\n")
        self.write("proc/uptime", "5.00 1.00\n")
        (self.root / "run/hitchhike-accepted").unlink(missing_ok=True)

    @property
    def grubenv(self):
        return dict(line.split("=", 1) for line in self.read("boot/grub/grubenv").splitlines())

    def contents(self):
        files = (path for path in self.root.rglob("*") if path.is_file())
        return {path: path.read_bytes() for path in files if path.name != "systemctl.log"}

    def run(self, script, *arguments, code=0):
        """Run a role's script, and return all that it printed."""
        files = paths.data("ansible").glob("roles/*/files/*")
        (path,) = (file for file in files if file.stem == script and file.suffix != ".service")
        interpreter = sys.executable if path.suffix == ".py" else "sh"
        environment = {"HITCHHIKE_ROOT": self.root, "PATH": f"{self.root}/stubs:{os.defpath}"}
        done = subprocess.run(
            [interpreter, path, *arguments], env=environment, capture_output=True, text=True
        )
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout + done.stderr
