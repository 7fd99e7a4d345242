"""The lab's disk images. QEMU never writes to them: each boot has its own overlay."""

import shlex
import shutil
import tempfile
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from hitchhike.builds import apps, cache, debian, system
from hitchhike.model.units import GIB, MIB

DRIVE_SIZE = 1 * GIB
_GUEST = Path(__file__).with_name("guest")
_PACKAGES = (
    *("openssh-server", "mount", "procps", "python3"),
    *("e2fsprogs", "xfsprogs", "dmsetup", "mdadm"),
)


def make_keys(directory: Path, log: Path) -> None:
    """Put a client_key and a host_key, with their .pub files, in a folder that only we read."""
    directory.chmod(0o700)
    for name in ("client_key", "host_key"):
        keygen = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "hitchhike-lab"]
        system.run([*keygen, "-f", directory / name], log)


def bootstrap(
    target: Path,
    packages: Sequence[str],
    log: Path,
    *,
    suite: str = debian.SUITE,
    variant: str = "apt",
    left_out: Sequence[str] = (),
    files: Mapping[Path, str] | None = None,
    hooks: Sequence[tuple[str, str]] = (),
) -> None:
    """Make a Debian root, as the image or archive that the target's suffix names.

    `files` are copied in before the hooks, each of which is a stage and a line of shell.
    """
    uploads = [f"upload {shlex.quote(str(ours))} {path}" for ours, path in (files or {}).items()]
    # Without root, mmdebstrap works as other user ids, which a private folder locks out.
    with tempfile.TemporaryDirectory(dir="/tmp") as keys:
        shutil.copytree(debian.KEYS, keys, dirs_exist_ok=True)
        system.run(["chmod", "-R", "a+rX", keys], log)
        command = [
            *("mmdebstrap", "--verbose", f"--variant={variant}", f"--keyring={keys}"),
            f"--include={','.join(packages)}",
            *(f"--dpkgopt=path-exclude={pattern}" for pattern in left_out),
            *(f"--customize-hook={upload}" for upload in uploads),
            *(f"--{stage}-hook={line}" for stage, line in hooks),
            *(suite, str(target), *debian.sources_list(suite)),
        ]
        system.run(command, log, env={"TMPDIR": "/tmp"})


def root() -> Path:
    """Return a directory with Debian's root.ext2, our client_key and the guest's host_key.pub."""

    def make(directory: Path, log: Path) -> None:
        make_keys(directory, log)
        _make_root(directory / "root.ext2", directory, (), log)

    key = cache.digest(_GUEST, Path(__file__))
    return cache.entry("lab-root", key, "Building the lab's Debian root (about a minute)", make)


def root_image(packages: Collection[str] = ()) -> Path:
    """Return that root's image, or one that has the same keys and these packages too."""
    plain, more = root(), sorted(packages)
    if not more:
        return plain / "root.ext2"

    def make(directory: Path, log: Path) -> None:
        directory.chmod(0o700)
        _make_root(directory / "root.ext2", plain, more, log)

    key = cache.digest(plain.name, plain / "host_key.pub", *more)
    title = f"Building a root for the lab with {', '.join(more)}"
    return cache.entry("lab-root-with-packages", key, title, make) / "root.ext2"


def _make_root(image: Path, keys: Path, packages: Sequence[str], log: Path) -> None:
    files = {
        _GUEST / "init.sh": "/usr/sbin/lab-init",
        _GUEST / "sshd_config": "/etc/ssh/lab_sshd_config",
        keys / "host_key": "/etc/ssh/lab_host_key",
        keys / "client_key.pub": "/etc/ssh/lab_authorized_keys",
    }
    lines = (
        'chmod 755 "$1"/usr/sbin/lab-init',
        'chmod 600 "$1"/etc/ssh/lab_host_key',
        'chmod go-w "$1"/etc/ssh/lab_authorized_keys',
        'echo "PATH=/opt/hitchhike/bin:\\$PATH" > "$1"/etc/profile.d/hitchhike.sh',
    )
    hooks = [("customize", line) for line in lines]
    left_out = [f"/usr/share/{folder}/*" for folder in ("doc", "locale", "info")]
    bootstrap(image, [*_PACKAGES, *packages], log, left_out=left_out, files=files, hooks=hooks)
    system.run(["resize2fs", "-f", image, f"{image.stat().st_size // GIB + 2}G"], log)


def tools(*applications: str) -> Path:
    """Return an image of our tools, which the guest mounts where an installed host has them."""
    prefix = apps.build(*applications)

    def make(directory: Path, log: Path) -> None:
        needed = sum(path.lstat().st_size for path in prefix.rglob("*")) // MIB * 2 + 32
        staged = shutil.copytree(prefix, directory / "files", symlinks=True)
        # Whatever the umask was, tests run these as other users.
        system.run(["chmod", "-R", "a+rX", staged], log)
        mkfs = ["mke2fs", "-q", "-t", "ext4", "-O", "^has_journal", "-d", str(staged)]
        system.run([*mkfs, directory / "tools.img", f"{needed}M"], log)
        shutil.rmtree(staged)

    key = cache.digest(prefix.name, Path(__file__))
    return cache.entry("lab-tools", key, "Packing the tools for the lab", make) / "tools.img"


def drive() -> Path:
    """Return a drive's image, in which each little-endian 8-byte word holds its own offset."""

    def make(directory: Path, _log: Path) -> None:
        import numpy as np

        with (directory / "drive.img").open("wb") as image:
            for start in range(0, DRIVE_SIZE, 16 * MIB):
                image.write(np.arange(start, start + 16 * MIB, 8, dtype="<u8").tobytes())

    key = cache.digest(f"offset stamps, {DRIVE_SIZE} bytes")
    return cache.entry("lab-drive", key, "Filling the lab's drive", make) / "drive.img"
