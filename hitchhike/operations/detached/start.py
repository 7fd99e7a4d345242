"""Handing runs over to their hosts."""

import io
import json
import secrets
import shlex
import tarfile
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from hitchhike.hosts.guard import Terms
from hitchhike.hosts.host import DETACHED, Host, connect
from hitchhike.hosts.inventory import HostSpec
from hitchhike.model import files, progress, release
from hitchhike.model.errors import HostError, InputError, RefusedError
from hitchhike.operations.detached import bundle
from hitchhike.operations.detached.order import RECEIPT, UNIT, Order, State
from hitchhike.operations.run import prepared
from hitchhike.results import rundir
from hitchhike.runner import storage
from hitchhike.runner.host_run import HostRun
from hitchhike.runner.job import Job


@dataclass
class _Share:
    """What one host is to do."""

    spec: HostSpec | None = None
    began_on: str = ""
    terms: Terms = field(default_factory=Terms)
    paths: list[Path] = field(default_factory=list)
    runs: list[dict[str, Any]] = field(default_factory=list)


def start(file: Path, **flags: Any) -> tuple[Path, list[str]]:
    """Start an experiment, with the flags of `prepared`. Returns its place and the lost hosts."""
    _check(flags)
    shares: dict[str, _Share] = defaultdict(_Share)
    path, lost = _prepare(file, flags, shares)
    return path, _hand_over(path, shares, flags.get("inventory"), None, lost)


def start_all(
    top: Path, runs: Sequence[tuple[Path, Path]], budget: float | None, **flags: Any
) -> list[str]:
    """Start experiments, each with its directory under `top`, to be run a repeat at a time."""
    _check(flags)
    shares: dict[str, _Share] = defaultdict(_Share)
    lost = [name for file, out in runs for name in _prepare(file, flags | {"out": out}, shares)[1]]
    return _hand_over(top, shares, flags.get("inventory"), budget, lost)


def _check(flags: dict[str, Any]) -> None:
    if not flags.get("inventory") and not flags.get("local"):
        raise InputError(
            "--detach needs a host that outlives this command",
            "Add -i INVENTORY. For the lab: hitchhike lab up; hitchhike lab inventory > lab.yaml",
        )


def _prepare(
    file: Path, flags: dict[str, Any], shares: dict[str, _Share]
) -> tuple[Path, list[str]]:
    with prepared(file, check=bundle.python, **flags) as ready:
        for run in ready.hosts:
            share = shares[run.name]
            share.spec, share.began_on = run.host.spec, run.began_on
            share.paths.append(ready.writer.path)
            share.runs.append({"staged": asdict(run.stage()), "kernels": run.kernels()})
            share.terms.add(run.guard.terms)
            share.runs[-1]["uploads"] = _uploads(ready.job, run)
        return ready.writer.path, ready.lost


def _uploads(job: Job, run: HostRun) -> list[list[str]]:
    wanted = {needs.storage.uploads for i, needs in enumerate(job.needs) if i not in run.skips}
    here = (patterns for patterns in wanted if storage.local_files(patterns[:1]))
    return [] if run.host.spec.local else sorted(map(list, here))


def _hand_over(
    top: Path,
    shares: dict[str, _Share],
    inventory: Path | None,
    budget: float | None,
    lost: list[str],
) -> list[str]:
    receipt: dict[str, Any] = {"inventory": inventory and str(inventory.absolute()), "hosts": {}}
    for name, share in shares.items():
        assert share.spec
        try:
            with connect(share.spec) as host, progress.step(f"Handing the run over to {name}"):
                service = "systemd" in host.facts and host.has_root
                home = DETACHED if service else f"{host.facts['home']}/.local/state/hitchhike"
                folder = f"{home}/{secrets.token_hex(6)}"
                runs = [str(path.relative_to(top)) for path in share.paths]
                # First, so that a run which has begun can always be found.
                receipt["hosts"][name] = {"folder": folder, "runs": runs}
                files.write(top / RECEIPT, json.dumps(receipt, indent=2))
                _launch(host, folder, share, f"{top.resolve()}, detached", budget, service=service)
        except (HostError, RefusedError) as error:
            progress.say(f"Error: {error}")
            lost.append(name)
    return list(dict.fromkeys(lost))


def _launch(
    host: Host, folder: str, share: _Share, owner: str, budget: float | None, *, service: bool
) -> None:
    spec, (python, version) = host.spec, bundle.python(host)
    owner = " ".join(owner.split())
    # A service cannot type sudo's password, so it is root where sudo has one.
    user = (
        "root"
        if host.has_root and host.run("sudo -n true", check=False).exit_code
        else host.facts["user"]
    )
    host.run(["mkdir", "-p", f"{folder}/uploads"], root=service)
    if service:
        host.run(["chown", "-R", host.facts["user"], folder], root=True)
    for number, details in enumerate(share.runs):
        if module := details["staged"]["module"]:
            details["staged"]["module"] = f"{folder}/runs/{number}/inputs/{Path(module).name}"
        for patterns in details.pop("uploads"):
            place = f"{folder}/uploads/{number}-{len(details['staged']['uploads'])}"
            host.run(["mkdir", place])
            for file in storage.local_files(tuple(patterns)):
                host.put(file, f"{place}/{file.name}")
            details["staged"]["uploads"][patterns[0]] = place
    known = {k: v for k, v in spec.variables.items() if k.startswith("hitchhike_spdk")}
    devices = {name: asdict(device) for name, device in spec.devices.items()}
    order = Order(
        owner=owner,
        host={"name": spec.name, "prefix": spec.prefix, "devices": devices, "variables": known},
        terms=asdict(share.terms),
        runs=share.runs,
        began_on=share.began_on,
        until=budget and int(host.run(["date", "+%s"]).stdout) + budget,
        service=service,
    )
    archive = _archive(host, order, share.paths, bundle.files(host, version))
    host.run(["tar", "-xzoC", folder], data=archive, timeout=1800)
    host.run(["sync", "-f", folder], timeout=600)
    if service:
        unit = Path(__file__).with_name("run.service").read_text()
        text = unit.format(user=user, folder=folder, python=python)
        host.write(f"/etc/systemd/system/{UNIT}", text, root=True)
        host.write(f"{DETACHED}/owner", f"{owner}\n", root=True)
        host.run(f"systemctl --quiet enable {UNIT} && sync && systemctl start {UNIT}", root=True)
        return
    progress.say(f"{host.name} has no systemd, or we no root: the run will not survive a reboot.")
    agent = [python, "-S", "-P", "-m", "hitchhike.operations.detached.agent", folder]
    line = shlex.join(["setsid", "-f", "env", f"PYTHONPATH={folder}/python", *agent])
    host.run(f"cd / && {line} >>{shlex.quote(folder)}/log 2>&1", root=user != host.facts["user"])


def _archive(host: Host, order: Order, runs: list[Path], python: dict[str, Path]) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1, dereference=True) as tar:

        def add(name: str, text: str | None) -> None:
            entry, contents = tarfile.TarInfo(name), (text or "").encode()
            entry.size, entry.mtime = len(contents), int(time.time())
            if text is None:
                entry.type, entry.mode = tarfile.DIRTYPE, 0o755
            tar.addfile(entry, io.BytesIO(contents))

        for name, path in python.items():
            tar.add(path, f"python/{name}")
        add(f"python/hitchhike/{release.STAMP}", json.dumps(release.current()))
        add("order.json", json.dumps(asdict(order)))
        add("state.json", json.dumps(asdict(State(written=order.terms["written"]))))
        own = rundir.host_folder(host.name)
        for number, path in enumerate(runs):
            run, there = rundir.read(path), f"runs/{number}"
            for name in ("run.json", "plan.json", f"{own}/provenance.json"):
                tar.add(path / name, f"{there}/{name}")
            if module := order.runs[number]["staged"]["module"]:
                name = f"inputs/{Path(module).name}"
                tar.add(path / name, f"{there}/{name}")
            good = [r for r in run.records if r.host == host.name and r.status == "ok"]
            add(f"{there}/journal.jsonl", "".join(f"{json.dumps(vars(r))}\n" for r in good))
            # Empty, so that new attempts are numbered after these.
            for attempt in (path / own).glob("cell*"):
                add(f"{there}/{own}/{attempt.name}", None)
    return packed.getvalue()
