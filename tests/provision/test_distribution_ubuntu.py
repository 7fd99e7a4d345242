"""The builds on a stand-in for Ubuntu 22.04: its compiler, its Python, and nothing of Debian's.

That is gcc 11, and Python 3.10 with the versions of our three libraries that 22.04 has. There is no
key of Debian's, no entry for its archive and no mmdebstrap.
"""

import shutil
import ssl
import tarfile
from pathlib import Path

import build_host
import conda_forge
import pytest
import steps

from hitchhike.builds import apps, cache, packages, system
from hitchhike.model import paths

pytestmark = pytest.mark.slow

UBUNTU = "ubuntu 22.04"
LIBRARIES = ("filelock==3.6.0", "platformdirs==2.5.1", "rich==11.2.0")
PURPOSES = ("builder", "sources", "mirrors", "kernel", "deb", "apps", "cmake")
# The host lacks RocksDB's library, which must cost it that application alone.
APPLICATIONS = sorted({*apps.applications()} - {"rocksdb"})
# Keys that only Canonical's builders have.
QUIRKS = """
CONFIG_SYSTEM_TRUSTED_KEYS="debian/canonical-certs.pem"
CONFIG_SYSTEM_REVOCATION_KEYS="debian/canonical-revoked-certs.pem"
CONFIG_MODULE_SIG=y
"""


def old_python():
    if not conda_forge.AVAILABLE:
        pytest.fail(f"Python 3.10 {conda_forge.MISSING}")

    def make(directory, log):
        conda_forge.install(directory / "python", ["python=3.10", "pip"], log)
        system.run([directory / "python/bin/python3", "-m", "pip", "install", *LIBRARIES], log)

    key = cache.digest(*LIBRARIES)
    return cache.entry("old-python", key, "Fetching Python 3.10", make) / "python"


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    # With no archive to install them from, it has the packages already.
    needed = packages.needed([*PURPOSES, *APPLICATIONS], paths.data("apps"))
    root = build_host.unpack(tmp_path_factory.mktemp("ubuntu"), "bookworm", [*needed, "g++-11"])
    shutil.copytree(old_python(), root / "opt/python", symlinks=True)
    links = {"python3": "/opt/python/bin/python3", "gcc": "gcc-11", "cc": "gcc-11"}
    for name, target in (links | {"g++": "g++-11", "c++": "g++-11"}).items():
        (root / "usr/bin" / name).unlink()
        (root / "usr/bin" / name).symlink_to(target)
    (root / "usr/lib/os-release").write_text('ID=ubuntu\nVERSION_ID="22.04"\n')
    (root / "etc/apt/sources.list").write_text("")
    for key in (*root.glob("usr/share/keyrings/*"), *root.glob("etc/apt/trusted.gpg.d/*")):
        key.unlink()
    # A network may stand between us and the mirror with a certificate of its own.
    certificates = Path(ssl.get_default_verify_paths().capath, "ca-certificates.crt")
    shutil.copy(certificates, root / "etc/ssl/certs")
    with build_host.running(root, "ubuntu22") as builder:
        yield builder
    shutil.rmtree(root)


def build(host, folder, request):
    node = host.variables | {"ansible_python_interpreter": "/usr/bin/python3"}
    variables = {"build_request": request, "preflight_check": ""}
    print(steps.run_the_build_role(folder, {"node": node}, variables))
    return host.root / "var/lib/hitchhike/incoming"


def test_the_tools(host, tmp_path):
    request = {"what": "tools", "distribution": UBUNTU, "applications": "all"}
    with tarfile.open(build(host, tmp_path, request) / "tools.tar.gz") as archive:
        programs = {name for name in archive.getnames() if name.startswith("bin/")}
        assert programs == {f"bin/{name}" for name in (*apps.BASE_TOOLS, *APPLICATIONS)}
        assert b"GCC: (Debian 11." in archive.extractfile("bin/graph").read()


def test_the_kernel(host, lean_config, tmp_path):
    base, loaded = lean_config.read_text() + QUIRKS, "virtio_blk virtio_net"
    request = steps.kernel_request(UBUNTU, base, modules="needed", loaded=loaded)
    (package,) = build(host, tmp_path, request).glob("linux-image-*-hitchhike-*.deb")
    system.output(["dpkg-deb", "--extract", package, tmp_path / "package"])
    (config,) = (path.read_text() for path in tmp_path.glob("package/boot/config-*"))
    assert "CONFIG_HITCHHIKE=y" in config and "CONFIG_GCC_VERSION=11" in config
