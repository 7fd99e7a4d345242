"""A QEMU guest with a bare initramfs, a shell on its serial port, and QMP."""

import json
import re
import socket
import subprocess
import time
from contextlib import contextmanager

from hitchhike.builds import system

# Only a hung guest gets this far: nothing here passes or fails by its speed.
DEADLINE = 300

# The last three spare the debug kernel seconds of setting up devices that no test uses.
ARGUMENTS = (
    "console=ttyS0 quiet panic=-1 tsc=reliable no_timer_check"
    " pty.legacy_count=0 loop.max_loop=0 i8042.noaux"
)
STATS = "/sys/kernel/hitchhike/stats"
TROUBLE = re.compile(
    r"WARNING:|BUG:|Oops|Call Trace|blocked for more than|self-detected stall|Kernel panic"
    r"|genctr mismatch|invalid id|could not locate request|DMAR:.*[Ff]ault|DMA-API: \S+ \S+:"
)


class GuestError(AssertionError):
    pass


class Machine:
    def __init__(self, folder, kernel, initramfs, devices, append, cpus):
        self.cpus = cpus
        self.console = folder / "console.log"
        self._jobs = 0
        shell, their_shell = socket.socketpair()
        qmp, their_qmp = socket.socketpair()
        command = [
            *("qemu-system-x86_64", "-machine", "q35", "-accel", "tcg", "-cpu", "max,-erms"),
            *("-smp", cpus, "-m", "1536M", "-nodefaults", "-no-user-config", "-no-reboot"),
            *("-display", "none", "-kernel", kernel, "-initrd", initramfs),
            *("-append", f"{ARGUMENTS} {append}"),
            *("-serial", f"file:{self.console}"),
            *("-chardev", f"socket,id=shell,fd={their_shell.fileno()}", "-serial", "chardev:shell"),
            *("-chardev", f"socket,id=qmp,fd={their_qmp.fileno()}", "-mon", "qmp,mode=control"),
            *devices,
        ]
        with their_shell, their_qmp, shell, qmp, (folder / "qemu.log").open("w") as log:
            self._errors = folder / "qemu.log"
            self._qemu = subprocess.Popen(
                system.tied(command, "KILL"),
                pass_fds=(their_shell.fileno(), their_qmp.fileno()),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
            shell.settimeout(DEADLINE)
            qmp.settimeout(DEADLINE)
            self._shell, self._qmp = shell.makefile("rwb"), qmp.makefile("rwb")

    def wait_for_boot(self, disks):
        self._answer("booting")
        self._qmp.readline()
        self.qmp("qmp_capabilities")
        for disk in disks:
            # The node appears before the queue's files do, and the bdi link after them.
            entry = disk.replace("/dev/", "/sys/class/block/")
            self.wait_until(f"test -b {disk} && test -e {entry}/bdi -o -e {entry}/partition")
        # With a single hardware queue the default is mq-deadline, which would test the fallback.
        self.run(
            "for s in /sys/block/nvme*/queue/scheduler; do echo none >$s; done 2>&-; dmesg -n 5"
        )

    def close(self):
        self._qemu.kill()
        self._qemu.wait()
        self._shell.close()
        self._qmp.close()

    def _fail(self, message):
        console = self.console.read_text(errors="replace") if self.console.exists() else ""
        raise GuestError(f"{message}\n{self._errors.read_text()[-2000:]}{console[-8000:]}")

    def _answer(self, what):
        lines = []
        try:
            while line := self._shell.readline().decode(errors="replace"):
                if line.startswith("\x1e"):
                    return int(line[1:]), "".join(lines).strip()
                lines.append(line)
        except OSError:
            pass
        self._fail(f"the guest hung or died: {what}")

    def status(self, command):
        """Run one line of shell, and return its exit status and output."""
        self._shell.write(command.encode() + b"\n")
        self._shell.flush()
        return self._answer(command)

    def run(self, command):
        status, output = self.status(command)
        if status:
            self._fail(f"{command}: exit status {status}: {output}")
        return output

    def wait_until(self, condition):
        """Wait for a shell command to succeed, or a function to return true."""
        holds = condition if callable(condition) else lambda: not self.status(condition)[0]
        deadline = time.monotonic() + DEADLINE
        while not holds():
            if time.monotonic() > deadline:
                self._fail(f"never happened: {condition}")
            time.sleep(0.05)

    def qmp(self, command, **arguments):
        self._qmp.write(json.dumps({"execute": command, "arguments": arguments}).encode())
        self._qmp.flush()
        while "event" in (reply := json.loads(self._qmp.readline())):
            pass
        assert "return" in reply, reply

    def throttle(self, reads_a_second, drive="d0"):
        """Slow a drive's reads down, or with 0, stop doing so."""
        others = dict.fromkeys(("bps", "bps_rd", "bps_wr", "iops", "iops_wr"), 0)
        self.qmp("block_set_io_throttle", device=drive, iops_rd=reads_a_second, **others)

    def hht(self, *words, **options):
        """Run the test program of guest/, and return what it printed."""
        return json.loads(self.run(hht_line(*words, **options)))

    def start(self, *words, **options):
        """Run it in the background."""
        self._jobs += 1
        return Job(self, f"/tmp/job{self._jobs}", words, options)

    def counters(self):
        return {k: int(v) for k, v in map(str.split, self.run(f"cat {STATS}").splitlines())}

    @contextmanager
    def counting(self):
        """Yield a dict that afterwards holds how far each counter moved, if it did."""
        before, moved = self.counters(), {}
        yield moved
        moved.update({k: v - before[k] for k, v in self.counters().items() if v != before[k]})

    def wait_for_counter(self, name="fast_segments", more=200):
        """Wait for background jobs to move a counter, unless one of them fails first."""
        goal = self.counters()[name] + more

        def reached():
            self.run(
                "for rc in $(grep -ls '^[1-9]' /tmp/job*.rc); do cat ${rc%rc}out; exit 1; done"
            )
            return self.counters()[name] >= goal

        self.wait_until(reached)

    def log(self):
        return self.run("dmesg")

    def pinned_pages(self):
        text = self.run("echo 1 >/proc/sys/vm/stat_refresh; grep foll_pin /proc/vmstat")
        acquired, released = (int(line.split()[1]) for line in text.splitlines())
        return acquired - released

    def check_health(self):
        """Fail on any kernel warning since the last check, and on pages left pinned."""
        log = self.run("dmesg -c")
        if found := TROUBLE.search(log):
            raise GuestError(f"the kernel complained:\n{log[max(found.start() - 500, 0) :][:8000]}")
        assert self.run("cat /proc/sys/kernel/tainted") == "0", log
        # Rings and deferred work let go of theirs a moment after the process has ended.
        self.wait_until(lambda: self.pinned_pages() == 0)


class Job:
    def __init__(self, machine, path, words, options):
        self._machine, self._path = machine, path
        line = hht_line(*words, **{"until": f"{path}.stop", **options})
        machine.run(f"({line} >{path}.out 2>&1; echo $? >{path}.rc) >/dev/null 2>&1 &")

    def running(self):
        return bool(self._machine.status(f"test -s {self._path}.rc")[0])

    def finish(self):
        """Tell it to stop, wait for it, and return what it printed."""
        path = self._path
        self._machine.run(f"touch {path}.stop")
        self._machine.wait_until(f"test -s {path}.rc")
        return json.loads(self._machine.run(f"cat {path}.out; exit $(cat {path}.rc)"))


def hht_line(*words, **options):
    flags = [f"--{k}={int(v) if isinstance(v, bool) else v}" for k, v in options.items() if v]
    return " ".join(["hht", *flags, *map(str, words)])
