"""The machines that a run uses: the lab VM, which restarts on another kernel, and other hosts."""

import tempfile
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import psutil

from hitchhike.builds import cache, kbuild, kernel, modelled_qemu
from hitchhike.hosts.host import Host, connect
from hitchhike.hosts.inventory import HostSpec
from hitchhike.lab import hardware, profiler, qemu, tracers, vm
from hitchhike.model import drive_models, paths
from hitchhike.model.drive_models import Model
from hitchhike.model.errors import BuildError, CommandError, HostError, KernelError, RefusedError
from hitchhike.model.plan import KERNELS, Kernel, Plan
from hitchhike.model.trial import Needs
from hitchhike.model.units import format_capacity
from hitchhike.operations.where import Where
from hitchhike.runner.job import Job
from hitchhike.runner.machine import Machine
from hitchhike.runner.schedule import Boot


def of(job: Job, where: Where, specs: Sequence[HostSpec]) -> Sequence[Machine]:
    if where.own_lab:
        runnable = [needs for needs in job.needs if not job.ruled_out(needs)]
        return [Lab(job.plan, runnable)]
    return [Server(spec, job.plan, where.inventory) for spec in specs]


def patch_hash(variant: Kernel) -> str:
    ours = kbuild.our_series() if variant.series else []
    return cache.digest(*ours, *map(Path, variant.patches))


class Server(Machine):
    """A host of an inventory, or this machine. If it was provisioned, it can change kernels."""

    def __init__(self, spec: HostSpec, plan: Plan, inventory: Path | None) -> None:
        super().__init__(spec.name)
        self._spec = spec
        self._plan = plan
        self._inventory = None if spec.local else inventory
        self._releases: dict[str, str] = {}
        self._owner: str | None = None
        """The run that had the lock on an earlier connection."""

    def build(self, boot: Boot) -> dict[str, Any]:
        if boot.kernel is None:
            return {}
        variant, facts = self._plan.kernels[boot.kernel], self.boot(None).facts
        found = {"release": facts.release}
        if self._inventory and facts.provisioned:
            from hitchhike.provision import kernels

            # It has no patch_hash, as it may be from an earlier release of ours.
            found["release"] = facts.provisioned
            try:
                if variant != KERNELS["hitchhike"]:
                    spared = list(self._releases.values())
                    found["release"] = kernels.install(self._inventory, self._spec, variant, spared)
                    found["patch_hash"] = patch_hash(variant)
            except (BuildError, CommandError) as error:
                raise KernelError(f"the kernel {boot.kernel} was not built: {error}") from None
        elif variant != KERNELS["hitchhike"] or not facts.series:
            raise RefusedError(
                f"this host cannot be restarted on the kernel '{boot.kernel}'",
                "Use a lab VM of the run's own, or -i with servers that `provision` has set up.",
                place=self.name,
            )
        self._releases[boot.kernel] = found["release"]
        return found

    def boot(self, boot: Boot | None) -> Host:
        if boot and self.restarts(boot):
            try:
                self._switch(self._releases[str(boot.kernel)])
            except CommandError as error:
                raise KernelError(f"the kernel {boot.kernel} did not boot: {error}") from None
        self._host = self._host or self._stack.enter_context(connect(self._spec))
        return self._host

    def restarts(self, boot: Boot) -> bool:
        running = self._host.facts.release if self._host else ""
        return boot.kernel is not None and self._releases.get(boot.kernel) != running

    def drop(self) -> str:
        if self._host and self._host.owner:
            self._owner = self._host.owner
        return super().drop()

    def go_home(self, release: str) -> None:
        if self._releases and not (self._host and self._host.facts.release == release):
            self._switch(release)

    def _switch(self, release: str) -> None:
        from hitchhike.provision import boot

        if self._host is None:  # Its kernel has crashed, and it is on its way back to its default.
            boot.await_boot(self._spec, "its default kernel")
        if (host := self._claimed()).owner:
            boot.hold(host)
        self.drop()
        try:
            boot.switch(self._spec, release)
        except CommandError:  # The host is there, on the kernel that it had or on its default.
            self._claimed()
            raise
        self._claimed()

    def _claimed(self) -> Host:
        """Connect, and take again the lock that a reboot has ended. Another run may have it."""
        host = self.boot(None)
        if self._owner:
            host.claim(self._owner, take_over=True)
        return host


class Lab(Machine):
    def __init__(self, plan: Plan, all_needs: Collection[Needs]) -> None:
        super().__init__(hardware.NAME)
        self._plan = plan
        self._needs = all_needs
        self._images: dict[Boot, Path | KernelError] = {}
        self._running: tuple[Path, str, Model | None] | None = None
        """The image, the IOMMU mode and the model."""
        self._vm: vm.Guest | None = None

    def build(self, boot: Boot) -> dict[str, Any]:
        image = self._image(boot)
        found: dict[str, Any] = {"kernel_image": cache.digest(image), "qemu": qemu.version()}
        if model := boot.model:
            program = modelled_qemu.build()
            found["qemu"] = qemu.version(str(program))
            found["drive_models"] = {model.drive_model: drive_models.written(model.drive)}
            if program.is_relative_to(paths.cache()):
                found["qemu_patch_hash"] = cache.digest(*modelled_qemu.series())
        if image.is_relative_to(paths.cache()):  # Of a user's own image we know no more.
            found["patch_hash"] = patch_hash(self._variant(boot))
        return found

    def boot(self, boot: Boot | None) -> Host:
        if boot is None:
            return self._host or self._boot_any()
        if self._host and not self.restarts(boot):
            return self._host
        image = self._image(boot)
        self.drop()
        tools = {name for needs in self._needs for name in needs.tools}
        packages = {
            name for needs in self._needs for name in (*needs.packages, *needs.lab_packages)
        }
        machine = hardware.build(image, counted=self._plan.counted, tools=tools, packages=packages)
        machine = replace(machine, iommu=boot.iommu or "off")
        if boot.model:
            machine = hardware.modelled(machine, boot.model, self._plan.seed)
        traces = "bpftrace" in self._plan.collect and boot.traced
        if traces:
            machine = replace(machine, disks=(*machine.disks, tracers.disk()))
        profiles = None
        if "profile" in self._plan.collect:
            scratch = tempfile.TemporaryDirectory(prefix="hitchhike-profile-")
            profiles = Path(self._stack.enter_context(scratch))
            machine = replace(machine, plugin=profiler.option(profiles, machine.program))
        try:
            self._vm = self._stack.enter_context(vm.started(self._sized(machine)))
            spec = replace(self._vm.spec, profiler=profiles)
            self._host = self._stack.enter_context(connect(spec))
            if profiles:
                profiler.install(self._host, profiles, tools)
            if traces:
                tracers.install(self._host)
        except HostError as error:
            self.drop()
            if boot.kernel is None:
                raise
            self._images[boot] = failure = KernelError(
                f"the kernel {boot.kernel} did not boot: {error}"
            )
            raise failure from None
        self._running = (image, machine.iommu, boot.model)
        return self._host

    def restarts(self, boot: Boot) -> bool:
        wanted = (self._images.get(boot), boot.iommu or "off", boot.model)
        return self._host is None or wanted != self._running

    def drop(self) -> str:
        said = self._vm.last_words() if self._vm else ""
        self._vm = self._running = None
        super().drop()
        return said

    def _sized(self, machine: qemu.Machine) -> qemu.Machine:
        """Size it for the largest cell that the lab can take, so that all cells compare."""
        cpus = [needs.cpus for needs in self._needs if needs.cpus <= hardware.MOST_CPUS]
        cpus += [min(n.threads, hardware.MOST_CPUS) for n in self._needs if n.program]
        wanted = (needs.memory + machine.memory // 2 for needs in self._needs)
        memory = max([machine.memory, *(size for size in wanted if size <= hardware.MOST_MEMORY)])
        exact = max((needs.lab_memory or 0 for needs in self._needs), default=0)
        if exact > (most := psutil.virtual_memory().total):
            cause = f"memory is more than this machine's {format_capacity(most)}"
            raise RefusedError(cause, "Lower it, or run on a server.")
        return replace(
            machine, cpus=1 if machine.icount else max([1, *cpus]), memory=exact or memory
        )

    def _boot_any(self) -> Host:
        boots: Sequence[Boot] = list(dict.fromkeys(map(Boot.of, self._needs)))
        for boot in boots:
            try:
                return self.boot(boot)
            except KernelError:
                continue  # Its cells fail when their turn comes.
        return self.boot(Boot())

    def _image(self, boot: Boot) -> Path:
        if boot not in self._images:
            flavor = "trace" if boot.traced else "lab"
            try:
                image = kernel.build_variant(boot.kernel or "", self._variant(boot), flavor)
                self._images[boot] = image
            except BuildError as error:
                if boot.kernel is None:
                    raise
                self._images[boot] = KernelError(f"the kernel {boot.kernel} was not built: {error}")
        if isinstance(found := self._images[boot], KernelError):
            raise found
        return found

    def _variant(self, boot: Boot) -> Kernel:
        return self._plan.kernels[boot.kernel] if boot.kernel else KERNELS["hitchhike"]
