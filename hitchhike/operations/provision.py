"""`hitchhike provision`."""

import socket
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from filelock import FileLock, Timeout

from hitchhike.builds import cache
from hitchhike.hosts.host import Host, connect
from hitchhike.hosts.inventory import HostSpec
from hitchhike.model.errors import HitchhikeError, RefusedError
from hitchhike.operations.where import Where
from hitchhike.provision import playbooks
from hitchhike.provision.events import Outcome


def provision(where: Where, *, check: bool = False, rollback: bool = False) -> dict[str, Outcome]:
    """Provision the hosts, or roll them back, and return what became of each."""
    path, specs = where.inventory, where.specs()
    assert path
    boot_ids, owner = {}, f"hitchhike provision on {socket.gethostname()}"
    with ExitStack() as connections:

        def claim(spec: HostSpec) -> Outcome:
            """Keep runs off the host, for it is about to reboot."""
            try:
                host = connections.enter_context(connect(spec))
                host.require_root("to provision")
                boot_ids[spec.name] = host.facts.boot_id
                if not check:
                    connections.enter_context(_only_ours(host))
                    host.claim(owner)
            except HitchhikeError as error:
                return Outcome(error=error)
            return Outcome()

        with ThreadPoolExecutor(len(specs)) as pool:
            outcomes = dict(zip((spec.name for spec in specs), pool.map(claim, specs), strict=True))
        if ready := [spec for spec in specs if not outcomes[spec.name].error]:
            verb = "Checking" if check else "Rolling back" if rollback else "Provisioning"
            title = f"{verb} {ready[0].name if len(ready) == 1 else f'{len(ready)} hosts'}"
            playbook = "rollback" if rollback else "provision"
            # By these the playbook knows that it has reached the machines that we hold.
            variables = {"preflight_boot_ids": boot_ids, "preflight_owner": owner}
            outcomes |= playbooks.run(
                playbook, path, ready, title, check=check, variables=variables
            )
    return outcomes


@contextmanager
def _only_ours(host: Host) -> Iterator[None]:
    """A provision takes over the hold of one from this machine, which must therefore have ended."""
    name = f"provision-{cache.digest(host.spec.address, *host.spec.ssh_options)}.lock"
    lock = FileLock(cache.folder("locks") / name, thread_local=False)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        cause = "this machine is already provisioning it"
        raise RefusedError(cause, "Wait for that, or stop it.", place=host.name) from None
    try:
        yield
    finally:
        lock.release()
