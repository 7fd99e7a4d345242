"""Every notebook runs in a real Jupyter kernel, and JupyterLab serves them."""

import json
import os
import re
import signal
import subprocess
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from hitchhike.model import paths
from hitchhike.operations.run import Request, run
from hitchhike.operations.where import Where
from hitchhike.results import samples

NOTEBOOKS = sorted(paths.data("notebooks").glob("*.ipynb"))
COUNTED = Path(__file__).parents[1] / "data/format-1/counted"


def outputs(path, folder):
    notebook = nbformat.read(path, as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells), "Clear its outputs."
    NotebookClient(notebook, timeout=600, startup_timeout=300).execute(cwd=folder)
    return json.dumps([cell.get("outputs") for cell in notebook.cells])


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_with_no_run_a_notebook_shows_a_sample_marked_emulated(path, tmp_path, monkeypatch):
    monkeypatch.delenv(samples.VARIABLE, raising=False)
    shown = outputs(path, tmp_path)
    assert "<img" in shown and "Emulated" in shown
    assert '"stderr"' not in shown


def test_the_tour_opens_the_users_run(tmp_path, monkeypatch):
    monkeypatch.setenv(samples.VARIABLE, str(COUNTED))
    shown = outputs(paths.data("notebooks") / "tour.ipynb", tmp_path)
    assert "Instructions per read by engine" in shown and "sample data" not in shown


def test_the_tour_remembers_its_runs_and_follows_their_axes(tmp_path, monkeypatch):
    monkeypatch.delenv(samples.VARIABLE, raising=False)
    text = (
        "version: 1\nworkload: reads\nparams: {directory: ., size: 1MiB, ios: 99, engine: psync}\n"
    )
    (tmp_path / "mine.yaml").write_text(text + "matrix: {bs: [4k, 8k], threads: [1, 2]}")
    run(Request(tmp_path / "mine.yaml", tmp_path / "before/run"), Where(local=True))
    (tmp_path / "before/notebooks").mkdir()
    samples.remember([tmp_path / "before/run"], tmp_path / "before/notebooks")
    (tmp_path / "before").rename(tmp_path / "moved")
    shown = outputs(paths.data("notebooks") / "tour.ipynb", tmp_path / "moved/notebooks")
    for words in ("x='bs', y='iops', series='threads'", "Read latency, by percentile", "over time"):
        assert words in shown
    assert "sample data" not in shown and '"stderr"' not in shown


def listing(browser, address):
    deadline = time.monotonic() + 120
    while True:
        try:
            with browser.open(address, timeout=120) as answer:
                return {entry["name"] for entry in json.load(answer)["content"]}
        except urllib.error.URLError as error:
            # Jupyter prints its address before it listens.
            if not isinstance(error.reason, ConnectionRefusedError) or time.monotonic() > deadline:
                raise
            time.sleep(0.2)


def test_jupyterlab_serves_copies_on_loopback_and_keeps_edits(tmp_path):
    edited = tmp_path / "hitchhike-notebooks/tour.ipynb"
    edited.parent.mkdir()
    edited.write_text("my own")
    places = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR")
    with subprocess.Popen(
        [sys.executable, "-m", "hitchhike", "notebook", COUNTED, "--no-browser"],
        cwd=tmp_path,
        env=os.environ | dict.fromkeys(places, str(tmp_path / "jupyter")),
        stdin=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            said = (re.search(r"(http://[^/]+)/\S*token=(\w+)", line) for line in server.stderr)
            address, token = next(filter(None, said)).groups()
            assert address.startswith("http://127.0.0.1:")
            browser = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            names = listing(browser, f"{address}/api/contents?token={token}")
            with pytest.raises(urllib.error.HTTPError, match="403"):
                browser.open(f"{address}/api/contents", timeout=120)
            passed = Path(f"/proc/{server.pid}/environ").read_text().split("\0")
        finally:
            server.send_signal(signal.SIGTERM)
            server.communicate()
    assert names == {samples.REMEMBERED, *(path.name for path in NOTEBOOKS)}
    assert f"{samples.VARIABLE}={COUNTED.resolve()}" in passed
    assert edited.read_text() == "my own"


def test_a_mistyped_directory_starts_nothing(cli, tmp_path):
    assert "not a run directory" in cli("notebook", "nowhere", code=2).stderr
    assert not any(tmp_path.iterdir())
