"""Transparent merging as an experiment sees it: its three modes, and why a read was passed over."""

import json
from pathlib import Path

import pytest

import hitchhike

WANTED = Path(__file__).parents[1] / "data/wanted"


def test_a_program_that_gains_nothing_is_told_why(cli, inventory, tmp_path):
    path = WANTED / "no-reason-for-no-merge.yaml"
    modes = "auto_merge=false,true,hold"
    said = cli("run", path, "-i", inventory(), "--out", "out", "--set", modes).stdout
    frame = hitchhike.load(tmp_path / "out").set_index(["auto_merge", "mode"])
    columns = {
        "good": "fast_path_share",
        "twofds": "fast_path_share",
        "buffered": "unmerged_buffered_share",
        "big": "fallback_length_share",
        "onebyone": "unmerged_alone_share",
        "vectored": "unmerged_vectored_share",
    }
    for mode, column in columns.items():
        assert frame.loc[(True, mode), column] > 0.9, mode
        assert frame.loc[(False, mode), column] == 0, mode
    # The first half of each round is the company of the second.
    assert frame.loc[("hold", "onebyone"), "held_share"] == pytest.approx(0.5, abs=0.02)
    for cause in ("not open with O_DIRECT", "several buffers", "no other direct read", "32 KiB"):
        assert cause in said

    rows = json.loads(cli("show", "out", "--format", "json").stdout)
    assert [row["auto_merge"] for row in rows[:3]] == [False, True, "hold"]
    cli("report", "out")
    cli("plot", "out", "--out", "modes.svg", "--x", "auto_merge", "--y", "fast_path_share")
    cli("export", "out", "--out", "out.tar.gz")


def test_holding_is_set_for_its_trials_and_put_back(cli, experiment, inventory, guest, tmp_path):
    files = "/proc/sys/fs/hitchhike_auto /proc/sys/fs/hitchhike_hold_us"
    before = guest.run(f"cat {files}").stdout
    text = f"""
        command:
          run: echo {{auto_merge}} $(cat {files})
        params: {{hold_us: 700}}
        matrix: {{auto_merge: [Hold, yes, no]}}
    """
    cli("run", experiment(text, "command"), "-i", inventory(), "--out", "out")
    said = {path.read_text() for path in (tmp_path / "out").glob("hosts/lab/*/stdout")}
    assert said == {"hold 2 700\n", "true 1 100\n", "false 0 100\n"}
    assert guest.run(f"cat {files}").stdout == before
