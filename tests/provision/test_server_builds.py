"""Builds for servers that need no VM: Debian's own configuration, and a build host over SSH."""

import json
import lzma
import os
import platform
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from hitchhike.builds import (
    cache,
    debian,
    kbuild,
    server_kernel,
    sources,
    system,
    trees,
)
from hitchhike.model import kconfig, paths

pytestmark = pytest.mark.slow

TRACING = ("FTRACE", "FTRACE_SYSCALLS", "EVENT_TRACING", "BPF_EVENTS", "UPROBE_EVENTS")
# Files that do not compile without an option that Debian leaves off.
OPTIONAL = {"block/blk-iolatency": "BLK_CGROUP_IOLATENCY", "kernel/dma/debug": "DMA_API_DEBUG"}


@pytest.fixture
def debian_config():
    def download(directory, log):
        debian.download_package("linux-config-6.1", directory / "config.deb", log)
        system.run(["dpkg-deb", "--extract", "config.deb", "."], log, cwd=directory)

    entry = cache.entry("debian-config", debian.SUITE, "Downloading Debian's config", download)
    return lzma.decompress(next(entry.rglob("config.amd64_none_amd64.xz")).read_bytes()).decode()


def test_debians_configuration_takes_our_fragment_and_compiles_our_files(debian_config, tmp_path):
    pristine, series, log = sources.linux(), kbuild.our_series(), tmp_path / "log"
    tree = cache.folder(f"objects/{pristine.name}") / "debian"
    base = debian_config + 'CONFIG_SYSTEM_TRUSTED_KEYS="debian/certs/missing.pem"\n'
    assert kconfig.parse(base)["DEBUG_INFO_BTF"] == "y"
    with cache.locked("kernel-debian"):
        if not tree.is_dir():
            trees.clone(pristine, tree, log)
        kbuild.prepare(tree, pristine, server_kernel.recipe(base), log)
        options = kconfig.parse((tree / "build/.config").read_text())
        assert "DEBUG_INFO" not in options and options["BLK_DEV_NVME"] == "m"
        assert [options[name] for name in TRACING] == ["y"] * len(TRACING)

        touched = {
            name
            for patch in series
            for name in re.findall(r"\+\+\+ b/(\S+)\.c\n", patch.read_text())
        }
        touched -= {name for name, option in OPTIONAL.items() if options[option] == "n"}
        objects = [f"{name}.o" for name in sorted(touched)]
        kbuild.make(tree, log, *objects, "certs/")
        assert len(objects) > 15 and all((tree / "build" / name).exists() for name in objects)
        assert "warning:" not in log.read_text().partition("certs/\n")[2]


@pytest.fixture
def sshd(tmp_path):
    """Yields the variables of this machine as an SSH host, through an sshd of the test's own."""
    if not Path("/usr/sbin/sshd").exists():
        pytest.skip("needs openssh-server")
    if os.getuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    key, known = tmp_path / "key", tmp_path / "known_hosts"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    known.write_text(f"[127.0.0.1]:{port} {key.with_suffix('.pub').read_text()}")
    options = [f"ListenAddress=127.0.0.1:{port}", f"AuthorizedKeysFile={key}.pub", "PidFile=none"]
    options += ["StrictModes=no", "AuthenticationMethods=publickey", "Subsystem=sftp internal-sftp"]
    command = ["/usr/sbin/sshd", "-De", "-f/dev/null", f"-h{key}", *(f"-o{x}" for x in options)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert "listening" in (said := process.stderr.readline()), said
            yield {
                "ansible_host": "127.0.0.1",
                "ansible_port": port,
                "ansible_ssh_private_key_file": str(key),
                "ansible_ssh_common_args": f"-F/dev/null -oUserKnownHostsFile={known}",
                "ansible_python_interpreter": "/usr/bin/python3",
                "ansible_remote_tmp": str(tmp_path / "remote"),
            }
        finally:
            process.terminate()


@pytest.mark.parametrize("builder", ["node", "other"])
def test_a_host_builds_for_itself_or_another(sshd, lean_config, tmp_path, builder):
    """The role under plain ansible-playbook. The build host shares our cache, to save compiling."""
    patch = Path(__file__).with_name("fault.patch")
    expected = server_kernel.build(server_kernel.recipe(lean_config.read_text(), patches=[patch]))
    release = platform.freedesktop_os_release()
    variables = {
        "ansible_become": False,
        "hitchhike_build_host": builder,
        "hitchhike_build_dir": str(paths.cache()),
        "preflight_check": "--check",  # Keeps apt from installing anything on this machine.
        "build_incoming": str(tmp_path / "incoming"),
        "build_request": {
            "what": "kernel",
            "distribution": f"{release['ID']} {release['VERSION_ID']}",
            "base": lean_config.read_text(),
            "options": {},
            "series": True,
            "patches": [str(patch)],
            "source": None,
            "same_source_as": sources.linux_key(),
        },
    }
    tasks = [{"import_role": {"name": "build", "tasks_from": part}} for part in ("stamp", "main")]
    files = {
        "book.yml": [{"hosts": "node", "gather_facts": False, "tasks": tasks}],
        "hosts.yml": {"all": {"hosts": {"node": sshd, "other": sshd}}},
        "variables.yml": variables,
    }
    for name, contents in files.items():
        (tmp_path / name).write_text(json.dumps(contents))
    playbook = [sys.executable, "-P", "-m", "ansible.cli.playbook"]
    subprocess.run(
        [*playbook, "-i", "hosts.yml", "-e", "@variables.yml", "book.yml"],
        cwd=tmp_path,
        env=os.environ | {"ANSIBLE_ROLES_PATH": str(paths.data("ansible") / "roles")},
        stdin=subprocess.DEVNULL,
        check=True,
    )
    assert (tmp_path / "incoming" / expected.name).read_bytes() == expected.read_bytes()
    assert not list((tmp_path / "remote").iterdir())
