"""Builds of the bridge and of the programs in bridge/, and the machines that they run on."""

import re
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from places import APPS, HERE, STRICT, call

from hitchhike.builds import apps
from hitchhike.hosts.host import Host, connect
from hitchhike.lab import hardware, vm

SOURCES = HERE / "bridge"
LAUNCHER, LIBRARY = "bin/hitchhike-bridge", "lib/libhitchhike-bridge.so"
# The lab VM has no sanitizer libraries, so the program brings them, for the bridge too.
# The thread sanitizer must come after the bridge: as it starts, it calls what comes after itself.
SANITIZERS = {
    "address,undefined": ["-static-libasan", "-static-libubsan", "-rdynamic"],
    "thread": ["-Wl,-rpath,$ORIGIN/../lib"],
}
# GCC 12's sanitizers cannot place their shadow memory under newer kernels' randomization.
CHECKING = [
    *("env", "ASAN_OPTIONS=detect_leaks=0"),
    "TSAN_OPTIONS=halt_on_error=1:die_after_fork=0:atexit_sleep_ms=0",
    *("setarch", "-R"),
]


def build(kind, folder, base):
    """Fill a prefix with the bridge and with `scenes`, for release or under these sanitizers."""
    flags = []
    if kind == "release":
        built = apps.build("hitchhike-bridge")
        call("cp", "--parents", LAUNCHER, LIBRARY, folder, cwd=built)
    else:
        options = [f"-DCMAKE_PREFIX_PATH={base}", f"-DSANITIZE={kind}", "-DWERROR=ON"]
        objects = folder / "objects"
        call(
            "cmake", "-S", APPS / "hitchhike-bridge", "-B", objects, "-DCMAKE_C_FLAGS=-O1", *options
        )
        call("cmake", "--build", objects, "-j2", "--target", "preloaded")
        call("cp", "--parents", LAUNCHER, folder, cwd=apps.build("hitchhike-bridge"))
        call("install", "-D", objects / Path(LIBRARY).name, folder / LIBRARY)
        flags = [f"-fsanitize={kind}", "-fno-sanitize-recover=all", *SANITIZERS[kind]]
    if kind == "thread":
        runtime = Path(call("gcc", "-print-file-name=libtsan.so").strip()).resolve()
        call("cp", runtime, folder / "lib" / runtime.name.removesuffix(".0.0"))
    source = SOURCES / "scenes.c"
    call("gcc", *STRICT, "-D_GNU_SOURCE", *flags, source, "-pthread", "-o", folder / "bin/scenes")
    return folder


@dataclass
class Stage:
    """A host with such a prefix, and a folder on a file system that has O_DIRECT."""

    host: Host
    prefix: str
    folder: str

    @classmethod
    def set_up(cls, host, built, folder):
        prefix = host.run(["mktemp", "-d"]).stdout.strip()
        host.run(["mkdir", "-p", f"{prefix}/bin", f"{prefix}/lib", f"{folder}/files"])
        for file in (*built.glob("bin/*"), *built.glob("lib/*")):
            host.put(file, f"{prefix}/{file.relative_to(built)}")
        host.run(["chmod", "a+rx", prefix])
        return cls(host, prefix, folder)

    @property
    def stats(self):
        return f"{self.folder}/stats"

    def bridge(self, *options):
        files = f"{self.folder}/files"
        return [
            f"{self.prefix}/{LAUNCHER}",
            "--files",
            files,
            "--stats",
            self.stats,
            *options,
            "--",
        ]

    def scenes(self, *names, seed=1):
        return [f"{self.prefix}/bin/scenes", self.folder, str(seed), *names]

    def play(self, *names, seed=1, options=(), before=()):
        """Return the bridge's counts, and what was said."""
        words = [*before, *CHECKING, *self.bridge(*options)]
        said = self.host.run([*words, *self.scenes(*names, seed=seed)], timeout=900).stderr
        return self.counts(), said

    def counts(self):
        text = self.host.run(["cat", self.stats]).stdout
        return {name: int(value) for name, value in re.findall(r"(\w+) (\d+)", text)}


@contextmanager
def failing_lab(flavor, image, offset):
    """A lab VM whose drives start as this image, and fail every read of this offset."""
    rules = image.with_name("rules")
    rules.write_text(
        f'[inject-error]\nevent = "read_aio"\nerrno = "5"\nsector = "{offset // 512}"\n'
    )
    machine = hardware.build(flavor, drive=f"blkdebug:{rules}:{image}")
    with vm.running(machine) as spec, connect(spec) as host:
        yield host
