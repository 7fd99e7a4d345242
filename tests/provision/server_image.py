"""The disk of a freshly installed Debian server: GRUB, the stock kernel, systemd and sshd."""

from dataclasses import dataclass
from pathlib import Path

from hitchhike.builds import cache, debian, system
from hitchhike.lab import images, qemu
from hitchhike.model.errors import BuildError

USER = "tester"
_GUEST = Path(__file__).with_name("server_guest")
_PACKAGES = (
    *("initramfs-tools", "zstd", "grub2-common"),
    *("systemd-sysv", "udev", "openssh-server", "sudo", "python3", "iproute2", "procps"),
    *("e2fsprogs", "xfsprogs", "fdisk", "lvm2", "mdadm"),
)
# An initramfs is packed under emulation for each kernel that is installed.
_INITRAMFS = "MODULES=list\\nBUSYBOX=n\\nCOMPRESSLEVEL=1\\nRESUME=none\\n"
_LEFT_OUT = [f"/usr/share/{folder}/*" for folder in ("doc", "locale", "man")] + [
    f"/usr/share/initramfs-tools/*/{hook}"
    for hook in ("dmsetup", "fsck", "keymap", "lvm2", "mdadm", "resume", "thermal", "xfs")
]


@dataclass(frozen=True)
class Installation:
    suite: str = debian.SUITE
    kernel: str = "linux-image-cloud-amd64"
    uefi: bool = False
    """It then has /boot on md RAID 1."""

    @property
    def packages(self) -> tuple[str, ...]:
        loader = ("grub-efi-amd64-bin", "dosfstools") if self.uefi else ("grub-pc-bin",)
        return (self.kernel, *loader, *_PACKAGES)


PLAIN = Installation()


def build(installation: Installation = PLAIN) -> Path:
    """Return a directory with disk.img, our client_key and the guest's host_key.pub."""
    system.require("sources", "lab", "server")

    def make(directory: Path, log: Path) -> None:
        images.make_keys(directory, log)
        _bootstrap(installation, directory, log)
        pack = ["fakeroot", "sh", str(_GUEST / "pack.sh"), "root.tar", "disk.img"]
        system.run(pack, log, cwd=directory)
        _install_grub(directory, log)
        for name in ("root.tar", "vmlinuz", "initrd"):
            (directory / name).unlink()

    key = cache.digest(repr(installation), _GUEST, Path(__file__), Path(images.__file__))
    return cache.entry("server-root", key, "Installing Debian on the server VM's disk", make)


def _bootstrap(installation: Installation, directory: Path, log: Path) -> None:
    files = {
        directory / "host_key": "/root/host_key",
        directory / "client_key.pub": "/root/client_key.pub",
        _GUEST / "first-boot.sh": "/usr/sbin/first-boot",
        _GUEST / "customize.sh": "/root/customize.sh",
    }
    settings = '"$1"/etc/initramfs-tools'
    hooks = [
        ("essential", f"mkdir -p {settings}/conf.d"),
        ("essential", f"printf '{_INITRAMFS}' > {settings}/conf.d/small"),
        (
            "essential",
            f"printf 'virtio_pci\\nvirtio_blk\\next4\\ncrc32c_generic\\n' > {settings}/modules",
        ),
        ("customize", 'chmod 755 "$1"/usr/sbin/first-boot'),
        ("customize", 'sh "$1"/root/customize.sh "$1" /root'),
    ]
    images.bootstrap(
        directory / "root.tar",
        installation.packages,
        log,
        suite=installation.suite,
        left_out=_LEFT_OUT,
        files=files,
        hooks=hooks,
    )


def _install_grub(directory: Path, log: Path) -> None:
    machine = qemu.Machine(
        "server",
        directory / "vmlinuz",
        directory / "initrd",
        arguments=("root=LABEL=root rw init=/usr/sbin/first-boot",),
        disks=(qemu.Disk("root", directory / "disk.img", keeps_writes=True),),
    )
    system.run(["timeout", "--foreground", "20m", *qemu.command(machine)], log)
    if "GRUB is installed" not in system.tail(log, 20):
        raise BuildError("GRUB could not be installed in the server VM", f"The log is {log}")
