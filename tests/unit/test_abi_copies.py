"""Each copy of the kernel's ABI, held by the compiler against the kernel's own header.

The copies must stay: no distribution ships the header, and the kernel's tests spell the ABI out
on purpose.
"""

import subprocess
from dataclasses import dataclass
from pathlib import Path

import manual
import pytest

from hitchhike.builds import patches

ROOT = Path(__file__).parents[2]
HEADER = "include/uapi/linux/hitchhike.h"
FIELDS = ("offset", "buffer", "length", "result", "reserved")


@dataclass
class Copy:
    """C text, its name for the segment, and the kernel's name for each of its constants."""

    text: str
    segment: str
    constants: dict[str, str]


def added(series, path, folder):
    """Return a file that a patch series adds, as the whole series leaves it."""
    # Outside a repository, git applies to the current folder.
    environment = {"GIT_CEILING_DIRECTORIES": str(folder.parent)}
    for patch in patches.series(ROOT / series):
        command = ["git", "apply", f"--include={path}", patch]
        subprocess.run(command, cwd=folder, env=environment, check=True)
    return (folder / path).read_text()


def definitions(source):
    """Return the macros of a C file that cannot be compiled alone."""
    return "".join(line for line in source.splitlines(True) if line.startswith("#define HIT_"))


def libhitchhike(_):
    constants = {
        "HH_URING_PROBE": "HITCHHIKE_URING_CMD_PROBE",
        "HH_URING_READ": "HITCHHIKE_URING_CMD_READ",
        "HH_URING_READ_FILES": "HITCHHIKE_URING_CMD_READ_FILES",
        "HH_AIO_READ_FILES": "HITCHHIKE_IOCB_CMD_READ_FILES",
        "HH_AIO_PROBE": "HITCHHIKE_IOCB_CMD_PROBE",
        "HH_AIO_READ": "HITCHHIKE_IOCB_CMD_READ",
        "HH_PROBE_MAGIC": "HITCHHIKE_PROBE_MAGIC",
        "HH_PROBE_MAGIC_MASK": "HITCHHIKE_PROBE_MAGIC_MASK",
        "HH_PROBE_FAST": "HITCHHIKE_PROBE_FAST",
        "HITCHHIKE_MAX_MERGE": "HITCHHIKE_MAX_SEGMENTS",
    }
    headers = (ROOT / "apps/libhitchhike" / name for name in ("abi.h", "hitchhike.h"))
    return Copy("".join(header.read_text() for header in headers), "hh_segment", constants)


def kernel_tests(_):
    constants = {
        "URING_PROBE": "HITCHHIKE_URING_CMD_PROBE",
        "URING_READ": "HITCHHIKE_URING_CMD_READ",
        "URING_FILES": "HITCHHIKE_URING_CMD_READ_FILES",
        "AIO_FILES": "HITCHHIKE_IOCB_CMD_READ_FILES",
        "AIO_PROBE": "HITCHHIKE_IOCB_CMD_PROBE",
        "AIO_READ": "HITCHHIKE_IOCB_CMD_READ",
        "MAX_SEGMENTS": "HITCHHIKE_MAX_SEGMENTS",
    }
    return Copy((ROOT / "kernel/tests/guest/hht.h").read_text(), "segment", constants)


def patched_library(series, header, source, command, folder):
    text = added(series, header, folder) + definitions(added(series, source, folder))
    constants = {"HIT_CMD_READ": command, "HITCHHIKER_MAX": "HITCHHIKE_MAX_SEGMENTS"}
    constants["HIT_CMD_READ_FILES"] = f"{command}_FILES"
    return Copy(text, "hitchhiker_segment", constants)


def liburing(folder):
    files = "src/include/liburing/hitchhiker.h", "src/hit.c"
    return patched_library("apps/liburing/patches", *files, "HITCHHIKE_URING_CMD_READ", folder)


def libaio(folder):
    files = "src/libaio-hitchhiker.h", "src/io_submit_hit.c"
    return patched_library("apps/libaio/patches", *files, "HITCHHIKE_IOCB_CMD_READ", folder)


def manual_page(_):
    (text,) = manual.blocks(manual.TODAY["kernel.md"], "c")
    return Copy(text.replace("hitchhike_segment", "documented"), "documented", {})


def differences(header, copy):
    """Return the compiler's complaints about a copy, which are none if it is right."""
    theirs, ours = f"struct {copy.segment}", "struct hitchhike_segment"
    claims = [f"{name} == {original}" for name, original in copy.constants.items()]
    claims.append(f"sizeof({theirs}) == sizeof({ours})")
    for field in FIELDS:
        claims.append(f"offsetof({theirs}, {field}) == offsetof({ours}, {field})")
        claims.append(f"SAME_TYPE((({theirs} *)0)->{field}, (({ours} *)0)->{field})")
    source = [
        "#include <stddef.h>",
        # __u64 and uint64_t are different types of one size and sign.
        "#define IS_SIGNED(x) ((__typeof__(x))-1 < 0)",
        "#define SAME_TYPE(a, b) (sizeof(a) == sizeof(b) && IS_SIGNED(a) == IS_SIGNED(b))",
        header,
        copy.text,
        *(f'_Static_assert({claim}, "{claim}");' for claim in claims),
    ]
    command = ["cc", "-D_GNU_SOURCE", "-fsyntax-only", "-w", "-x", "c", "-"]
    return subprocess.run(command, input="\n".join(source), capture_output=True, text=True).stderr


@pytest.fixture(scope="module")
def header(tmp_path_factory):
    return added("kernel/patches", HEADER, tmp_path_factory.mktemp("kernel"))


@pytest.mark.parametrize("read", [libhitchhike, liburing, libaio, kernel_tests, manual_page])
def test_a_copy_agrees_with_the_kernel(header, read, tmp_path):
    assert differences(header, read(tmp_path)) == ""


@pytest.mark.parametrize(
    ("right", "wrong", "named"),
    [
        ("0x4849\n", "0x4847\n", "HH_AIO_READ"),
        ("int32_t result", "uint32_t result", "result"),
        ("uint64_t offset;\n\tuint64_t buffer", "uint64_t buffer;\n\tuint64_t offset", "buffer"),
        ("uint64_t reserved;", "uint64_t reserved, more;", "sizeof"),
    ],
)
def test_a_copy_that_strays_is_noticed(header, right, wrong, named):
    copy = libhitchhike(None)
    copy.text = copy.text.replace(right, wrong)
    complaints = differences(header, copy)
    assert "static assertion failed" in complaints and named in complaints
