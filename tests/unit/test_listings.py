"""`runs`, `examples`, `cache` and the shell's completion."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import made_up

from hitchhike.builds import cache, upkeep
from hitchhike.operations import listings, plan

DATA = Path(__file__).parents[1] / "data"


def test_runs_are_found_at_any_usual_depth_with_their_states(cli, tmp_path):
    assert "no runs" in cli("runs").stderr and cli("runs", "--format=json").stdout == "[]\n"
    shutil.copytree(DATA / "format-1/counted", tmp_path / "runs/demo/old")
    made_up.make(tmp_path / "runs/half", [{"n": 1}], lambda _, n: {"iops": 1} if n == 1 else None)
    made_up.make(tmp_path / "runs/torn", [{"n": 1}], lambda *_: {"iops": 1})
    (tmp_path / "runs/torn/plan.json").write_text("{")
    states = {run["path"]: run["state"] for run in json.loads(cli("runs", "--format=json").stdout)}
    assert states == {
        "runs/demo/old": "finished",
        "runs/half": "unfinished",
        "runs/torn": "unreadable",
    }
    assert "no such folder" in cli("runs", "nowhere", code=2).stderr


def test_every_example_has_a_description_and_a_name_that_plan_takes():
    found = listings.examples()
    assert found[0].name == "quickstart" and len(found) > 30
    assert [example.name for example in found if not example.description] == []
    assert all(plan.locate(Path(example.name)).is_file() for example in found)


def test_prune_frees_only_what_a_later_build_has_replaced(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("HITCHHIKE_CACHE", str(tmp_path / "cache"))

    def build(name, key, purpose):
        return cache.entry(
            name, key, purpose, lambda made, _: (made / "f").write_bytes(bytes(1 << 20))
        )

    current, stale = [build("tools", "a", "one")], [build("tools", "b", "one")]
    current += [build("tools", "c", "another"), build("tools", "a", "one")]
    current += [build("source-linux", key, "source") for key in ("debian", "users")]
    current += [cache.folder("trees/unexported"), cache.folder("tools/not-ours")]
    busy = build("busy", "old", "x")
    build("busy", "new", "x")
    tools = next(kind for kind in upkeep.survey() if kind.name == "tools")
    assert (tools.stale_entries, tools.stale_size >> 20, tools.size >> 20) == (1, 1, 3)
    assert "--prune would free 2.0 MiB" in cli("cache").stderr and all(map(Path.exists, stale))
    with cache.lock("busy"):
        assert "Freed 1.0 MiB" in cli("cache", "--prune").stderr
    assert all(map(Path.exists, [*current, busy])) and not any(map(Path.exists, stale))
    assert not cache.damaged()


def test_bash_completes_commands_flags_and_shipped_experiments(tmp_path):
    def offered(*words):
        script = """
            eval "$(_HITCHHIKE_COMPLETE=bash_source hitchhike)"
            COMP_WORDS=(hitchhike "$@") COMP_CWORD=$#
            _hitchhike_completion hitchhike
            echo "${COMPREPLY[@]}"
        """
        path = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        command = ["bash", "-c", script, "bash", *words]
        return subprocess.check_output(
            command, cwd=tmp_path, env=os.environ | path, text=True
        ).split()

    assert offered("pl") == ["plan", "plot"]
    assert offered("run", "--ext") == ["--extend"]
    assert offered("plot", "--kind", "c") == ["cdf"]
    assert offered("run", "quick") == ["quickstart"]
