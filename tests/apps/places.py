"""Where the C programs are tried, and how they are built and called."""

import json
import os
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from hitchhike.builds import sources
from hitchhike.hosts.host import Host

HERE = Path(__file__).parent
APPS = HERE.parent.parent / "apps"
LAB_PREFIX = "/opt/hitchhike"
STRICT = ["-O2", "-g", "-Wall", "-Wextra", "-Werror"]

STOCK = ["psync", "libaio", "io_uring", "io_uring-fixed"]
HITCHHIKE = ["hitchhike-aio", "hitchhike-uring", "hitchhike-uring-iopoll"]
ANYWHERE = [*STOCK, "io_uring-sqpoll", "posix-aio", "threads"]
PASSTHROUGH = ["io_uring_cmd", "io_uring_cmd-iopoll"]
ALL = [*ANYWHERE, "io_uring-iopoll", *PASSTHROUGH, *HITCHHIKE]
"""The backends that move data: all but nil."""

# Ragged, so that the last block of a file is short.
TARGET_SIZE = (10 << 20) + 1000


@dataclass
class Place:
    """A host with our programs, and a stamped target there that a test may write to."""

    host: Host
    prefix: str
    folder: str
    target: str

    def program(self, name, *arguments, check=True):
        words = [f"{self.prefix}/bin/{name}", *map(str, arguments)]
        return self.host.run(words, check=check)

    def reads(self, *arguments):
        return json.loads(self.program("reads", *arguments, self.target).stdout)

    def fio(self, *arguments, check=True):
        """Return fio's JSON and its output. The arguments are options without dashes."""
        options = ["name=job", f"filename={self.target}", "direct=1", "size=8m", *arguments]
        flags = ["--output-format=json", f"--aux-path={self.folder}"]
        output = self.program("fio", *flags, *(f"--{option}" for option in options), check=check)
        return json.loads(output.stdout[output.stdout.index("{\n") :]), output

    @property
    def generic(self):
        """The character device of a raw drive."""
        return self.target.replace("/nvme", "/ng")

    def restamp(self):
        self.program("reads", "--fill", "--overwrite", "--size", TARGET_SIZE, self.target)

    def corrupt(self, offset):
        """Change the eight bytes at an offset of the target."""
        dd = ["dd", f"of={self.target}", f"seek={offset}", "bs=1", "conv=notrunc,fsync"]
        self.host.run(dd, data=b"CORRUPT!")

    def install(self, program):
        path = f"{self.folder}/{program.name}"
        self.host.put(program, path)
        return path


@contextmanager
def on_drive(host, filesystem):
    """A place on the lab's ssd1: the raw drive, or a file on a new file system."""
    device = host.resolve("ssd1").path
    folder = host.run(["mktemp", "-d"]).stdout.strip()
    if filesystem != "raw":
        options = "-F -E nodiscard,lazy_itable_init=1 -J size=8" if filesystem == "ext4" else "-fK"
        host.run(f"mkfs.{filesystem} -q {options} {device} && mount {device} {folder}")
    place = Place(host, LAB_PREFIX, folder, device if filesystem == "raw" else f"{folder}/target")
    try:
        place.restamp()
        yield place
    finally:
        if filesystem != "raw":
            # A ring that has just been closed may hold its files a moment longer.
            host.run(f"until umount {folder}; do sleep 0.2; done", timeout=300)


@contextmanager
def counting(host):
    """Yield a dict that, after the block, holds how far each Hitchhike counter moved.

    On a stock kernel it stays empty.
    """
    read = host.counters if host.facts.series else dict
    before, moved = read(), {}
    yield moved
    moved.update({name: value - before[name] for name, value in read().items()})


def call(*words, **options):
    """Run a tool on this machine and return its output."""
    done = subprocess.run(
        list(map(str, words)), text=True, capture_output=True, check=False, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def pkg_config(prefix, *arguments):
    environment = os.environ | {"PKG_CONFIG_LIBDIR": f"{prefix}/lib/pkgconfig"}
    output = call("pkg-config", "--cflags", "--libs", *arguments, env=environment)
    return call("xargs", "printf", r"%s\n", input=output).splitlines()


def compile_static(source, folder, prefix, *packages, name=None):
    """Build a program as its user would, but static, so that it runs in the guest too."""
    program = folder / (name or source.stem)
    flags = pkg_config(prefix, "--static", *packages)
    defines = [] if "#define _GNU_SOURCE" in source.read_text() else ["-D_GNU_SOURCE"]
    call("gcc", *STRICT, *defines, "-static", "-s", source, *flags, "-o", program)
    return program


def compile_step(source, folder, prefix):
    """Build a step's eBPF object."""
    built = folder / f"{source.stem}.bpf.o"
    flags = ["-O2", "-target", "bpf", "-ffreestanding", "-I", prefix / "include"]
    call("clang", *flags, "-c", "-x", "c", source, "-o", built)
    return built


def compile_sanitized(source, folder, prefix, kinds="address,undefined"):
    """Build a program together with libhitchhike's sources, under sanitizers."""
    program = folder / source.stem
    flags = ["-O1", "-D_GNU_SOURCE", f"-fsanitize={kinds}", "-fno-sanitize-recover=all"]
    code = [source, *APPS.glob("libhitchhike/*.c")]
    libraries = [prefix / "lib/liburing.a", prefix / "lib/libaio.a"]
    call("gcc", *STRICT, *flags, "-isystem", prefix / "include", *code, *libraries, "-o", program)
    return program


def compile_reads(folder, prefix, wrapper, function):
    """Build `reads` with a source file that wraps one function."""
    program = folder / "reads"
    code = [*APPS.glob("reads/*.c"), *APPS.glob("common/*.c"), wrapper]
    flags = [*STRICT, "-D_GNU_SOURCE", '-DLIBRARY_VERSION="0"', f"-I{APPS}/common"]
    flags += ["-static", "-s", f"-Wl,--wrap={function}"]
    call("gcc", *flags, *code, *pkg_config(prefix, "--static", "hitchhike"), "-lm", "-o", program)
    return program


def unpack(project, folder):
    """Unpack an upstream source as released, without our patches."""
    tree = folder / project
    tree.mkdir()
    call("tar", "-xf", sources.tarball(project), "-C", tree, "--strip-components=1")
    return tree


def make_command(folder):
    """Return the command that builds a copy of apps/ into folder/objects."""
    call("cp", "-R", APPS, folder)
    make = ["make", "-C", folder / "apps", "-j2", f"O={folder}/objects"]
    for project in ("fio", "liburing", "libaio"):
        (folder / f"{project}.tar.gz").symlink_to(sources.tarball(project))
        make.append(f"{project.upper()}_TARBALL={folder}/{project}.tar.gz")
    return make
