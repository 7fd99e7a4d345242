"""The drives that `plan` finds in a user's values and command lines."""

import json

import pytest

from hitchhike.model.errors import InputError
from hitchhike.operations.plan import preview

A, B = "/dev/sdxa", "/dev/sdxb"
BY_PATH = "/dev/disk/by-path/pci-0000:ff:00.0-nvme-1"


def overwrites(experiment, line, **params):
    text = f"command: {json.dumps({'run': line})}\nparams: {json.dumps(params)}"
    return preview(experiment(text, "command")).overwrites


@pytest.mark.parametrize(
    ("value", "drives"),
    [
        *((value, [A]) for value in (A, f"of={A}", f"--disk={A}", f"-d{A}", f"file://{A}")),
        *((f"{A}{between}{B}", [A, B]) for between in (",", ", ", " ", ":", ";", "\n")),
        (f'["{A}", "{B}"]', [A, B]),
        (f"file={A},format=raw", [A]),
        (f"{A}:0:4096", [A]),
        (f"{A}:{BY_PATH}", [BY_PATH, A]),
        ("/dev/null", []),
        ("/dev/shm/file", []),
        ("/home/me/dev/sdxa", []),
    ],
)
def test_in_a_value(experiment, value, drives):
    assert overwrites(experiment, "./bench {x}", x=value) == drives


@pytest.mark.parametrize(
    ("line", "drives"),
    [
        ("dd of=/dev/{x}", [A]),
        ("dd 'of=/dev/'\"{x}\"", [A]),
        (f"echo {{x}} >{A}; (true<{B})", [A, B]),
        ("fio - <<EOT\nfilename=/dev/{x}\nEOT", [A]),
        (f"sh -c 'dd of=${{DISK:-{A}}}' {{x}}", [A]),
        ("cd /dev && dd of={x}", [A]),
        ("D=/dev; dd of=$D/{x}", [A]),
        ("for d in {x}; do dd of=/dev/$d; done", ["/dev/*"]),
        ("dd of=/dev/sdx$(echo {x})", ["/dev/sdx*"]),
        ("for p in {x}; do ~/dev/$p/bench ${HOME}/dev/$p; done", []),
        ("for d in {x}; do dd of=${ROOT}/dev/$d; done", ["/dev/*"]),
        (f"# Not {A}.\ncat /sys/block/{{x}}/stat 2>/dev/null </dev/urandom", []),
    ],
)
def test_in_a_line(experiment, line, drives):
    assert overwrites(experiment, line, x="sdxa") == drives


@pytest.mark.parametrize("option", [f"iome: 'mmap:{A}'", f"aux: {A}", f"write_bw: {A}"])
def test_an_abbreviated_fio_option_that_names_a_file_is_refused(experiment, option):
    with pytest.raises(InputError):
        preview(experiment(f"params: {{fio: {{{option}}}}}"))
