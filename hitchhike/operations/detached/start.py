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
from hitchhike.model import progress, release
from hitchhike.model.errors import HostError, RefusedError
from hitchhike.operations.detached import bundle
from hitchhike.operations.detached.order import CRASHED, UNIT, Order, Receipt, State
from hitchhike.operations.run import Request, prepared
from hitchhike.operations.where import Where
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


def start(
    requests: Sequence[Request], where: Where, top: Path | None = None, budget: float | None = None
) -> tuple[Path, list[str]]:
    """Start an experiment, or several under `top` that are to be run a repeat at a time.

    Returns the directory to follow, and the hosts that did not take their part.
    """
    where.check_outlives_us()
    shares: dict[str, _Share] = defaultdict(_Share)
    lost: list[str] = []
    for request in requests:
        with prepared(request, where, check=bundle.python) as fleet:
            for run in fleet.hosts:
                share = shares[run.name]
                share.spec, share.began_on = run.host.spec, run.began_on
                share.paths.append(fleet.path)
                share.runs.append({"staged": asdict(run.stage()), "kernels": run.kernels()})
                share.runs[-1]["retries"] = request.resume or not request.extend
                share.terms.add(run.guard.terms)
                share.runs[-1]["uploads"] = _uploads(fleet.job, run)
        top = top or fleet.path
        lost += fleet.lost
    assert top
    return top, _hand_over(top, shares, where.inventory, budget, lost)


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
    receipt = Receipt(str(inventory.absolute()) if inventory else None)
    for name, share in shares.items():
        assert share.spec
        try:
            with connect(share.spec) as host, progress.step(f"Handing the run over to {name}"):
                service = host.facts.systemd and host.has_root
                home = DETACHED if service else f"{host.facts.home}/.local/state/hitchhike"
                folder = f"{home}/{secrets.token_hex(6)}"
                runs = [str(path.relative_to(top)) for path in share.paths]
                # First, so that a run which has begun can always be found.
                receipt.hosts[name] = {"folder": folder, "runs": runs}
                receipt.save(top)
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
        else host.facts.user
    )
    host.run(["mkdir", "-p", f"{folder}/uploads"], root=service)
    if service:
        host.run(["chown", "-R", host.facts.user, folder], root=True)
    for number, details in enumerate(share.runs):
        if module := details["staged"]["module"]:
            inputs = f"{folder}/runs/{number}/{rundir.INPUTS}"
            details["staged"]["module"] = f"{inputs}/{Path(module).name}"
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
    line = shlex.join(["setsid", "-f", *plain_agent(python, folder)])
    host.run(f"cd / && {line} >>{shlex.quote(folder)}/log 2>&1", root=user != host.facts.user)


def plain_agent(python: str, folder: str) -> list[str]:
    """Return the command that runs the agent without systemd."""
    agent = [python, "-S", "-P", "-m", "hitchhike.operations.detached.agent", folder]
    watched = ["sh", "-c", '"$@" || : >"$0"', f"{folder}/{CRASHED}"]
    return [*watched, "env", f"PYTHONPATH={folder}/python", *agent]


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
            for name in (rundir.HEADER, rundir.PLAN, f"{own}/{rundir.PROVENANCE}"):
                tar.add(path / name, f"{there}/{name}")
            if module := order.runs[number]["staged"]["module"]:
                name = f"{rundir.INPUTS}/{Path(module).name}"
                tar.add(path / name, f"{there}/{name}")
            retries = order.runs[number]["retries"]
            good = [
                r for r in run.records if r.host == host.name and (r.status == "ok" or not retries)
            ]
            add(f"{there}/{rundir.JOURNAL}", "".join(f"{json.dumps(vars(r))}\n" for r in good))
            # Empty, so that new attempts are numbered after these.
            for attempt in (path / own).glob("cell*"):
                add(f"{there}/{own}/{attempt.name}", None)
    return packed.getvalue()
