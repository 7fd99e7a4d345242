"""A real sshd of a test's own, on a free port of the loopback interface."""

import getpass
import os
import platform
import re
import secrets
import socket
import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache as remembered
from pathlib import Path

from hitchhike.builds import cache, debian

USER = getpass.getuser()

# As root, sshd wants a user and a folder that its package would add to the machine. It gets them
# in a mount namespace, with a password for the tests of that.
_AS_ROOT = """
    grep -v '^sshd:' /etc/passwd > passwd
    echo 'sshd:x:64000:65534::/run/sshd:/usr/sbin/nologin' >> passwd
    echo "root:$(openssl passwd -6 -in password):19000::::::" > shadow
    mount --bind passwd /etc/passwd
    mount --bind shadow /etc/shadow
    mount -t tmpfs -o mode=755 none /run
    mkdir /run/sshd
    exec "$@"
"""


@remembered
def _unpacked():
    """Return the root of Debian's packages. Installed, they would serve the whole network."""

    def make(directory, log):
        download = ["apt-get", "-qq", "download", "openssh-server", "libwrap0"]
        download += ["libwtmpdb0"] * _apt_has("libwtmpdb0")
        if subprocess.run(download, cwd=directory, capture_output=True).returncode:
            # This machine's package lists are missing or stale.
            for name in ("openssh-server", "libwrap0"):
                debian.download_package(name, directory / f"{name}.deb", log)
        for package in directory.glob("*.deb"):
            subprocess.run(["dpkg", "-x", package, directory], check=True)

    if Path("/usr/sbin/sshd").exists():
        return Path("/")
    key = cache.digest(platform.freedesktop_os_release()["PRETTY_NAME"])
    return cache.entry("test-sshd", key, "Unpacking sshd", make)


def _apt_has(package):
    return not subprocess.run(["apt-cache", "show", package], capture_output=True).returncode


def keygen(path, *flags):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path, *flags], check=True)
    return Path(f"{path}.pub").read_text()


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


@dataclass
class Server:
    folder: Path
    port: int
    pid: int

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def users(self):
        """Return the names that clients have asked to log in as, since the last call."""
        names = re.findall(r"userauth-request for user (\S+) .* method none", self.log)
        (self.folder / "log").write_text("")
        return names

    def known(self, address="127.0.0.1"):
        return f"[{address}]:{self.port} {(self.folder / 'host_key.pub').read_text()}"


@contextmanager
def running(folder, *settings, addresses=("127.0.0.1",)):
    """Serve with a folder's `authorized` and `host_key`. The last is made if need be."""
    folder.mkdir(exist_ok=True)
    if not (folder / "host_key").exists():
        keygen(folder / "host_key")
    (folder / "password").write_text(f"{secrets.token_hex()} '$")
    root, log = _unpacked(), folder / "log"
    settings = [*settings, f"HostKey={folder}/host_key", f"AuthorizedKeysFile={folder}/authorized"]
    settings += ["PidFile=none", "StrictModes=no", "LogLevel=DEBUG1", "PermitRootLogin=yes"]
    settings += ["PasswordAuthentication=no", "KbdInteractiveAuthentication=no"]
    # The default key exchange takes a tenth of a second.
    settings += ["KexAlgorithms=curve25519-sha256@libssh.org", "Subsystem=sftp internal-sftp"]
    settings += [f"SetEnv=HOME={folder} HITCHHIKE_LOCK_DIR={folder}"]
    for setting, name in (("SshdSessionPath", "sshd-session"), ("SshdAuthPath", "sshd-auth")):
        if (helper := root / "usr/lib/openssh" / name).exists():
            settings += [f"{setting}={helper}", "PerSourcePenalties=no"]
    command = [
        root / "usr/sbin/sshd",
        "-D",
        "-f/dev/null",
        f"-E{log}",
        *(f"-o{s}" for s in settings),
    ]
    if os.getuid() == 0:
        command = ["unshare", "--mount", "sh", "-ec", _AS_ROOT, "sh", *command]
    libraries = {"LD_LIBRARY_PATH": f"{root}/usr/lib/{platform.machine()}-linux-gnu"}
    for _ in range(5):  # Someone may take the port first.
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        log.write_text("")
        listen = [f"-oListenAddress={address}:{port}" for address in addresses]
        with subprocess.Popen([*command, *listen], cwd=folder, env=os.environ | libraries) as sshd:
            try:
                wait_for(lambda: "listening" in log.read_text() or sshd.poll() is not None)
                if sshd.poll() is None:
                    yield Server(folder, port, sshd.pid)
                    return
            finally:
                sshd.terminate()
    raise AssertionError(log.read_text())
