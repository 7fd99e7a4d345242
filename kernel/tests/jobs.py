"""Programs that run in the guest's background while a test goes on."""

import json
import shlex


def hht_line(*words, **options):
    """Return the command line of the test program in guest/."""
    given = {name: value for name, value in options.items() if value is not None}
    flags = [f"--{k}={int(v) if isinstance(v, bool) else v}" for k, v in given.items()]
    return shlex.join(["hht", *flags, *map(str, words)])


class Job:
    def __init__(self, machine, path, line):
        self._machine, self._path = machine, path
        job = f"({line}) >{path}.out 2>&1 & echo $! >{path}.pid; wait $!; echo $? >{path}.rc"
        machine.run(f": >{path}.out; ({job}) >/dev/null 2>&1 &")

    def running(self):
        return bool(self._machine.status(f"test -s {self._path}.rc")[0])

    def sleeping_in(self):
        """Return the kernel functions in which its threads sleep."""
        wchans = f"grep -hs '^[^0]' /proc/$(cat {self._path}.pid)/task/*/wchan"
        status, output = self._machine.status(wchans)
        return [] if status else output.split()

    def waits_in(self, function):
        return any(function in name for name in self.sleeping_in())

    def blocks(self):
        """Wait until it ends or stays asleep, other than for RCU. Return whether it sleeps."""

        def settled():
            # Twice, because a program also sleeps for a moment as it starts.
            functions = self.sleeping_in()
            asleep = functions and "rcu" not in "".join(functions)
            return (asleep and functions == self.sleeping_in()) or not self.running()

        self._machine.wait_until(settled)
        return self.running()

    def wait(self):
        """Wait for it to succeed, and return what it printed."""
        path = self._path
        self._machine.wait_until(f"test -s {path}.rc")
        return self._machine.run(f"cat {path}.out; exit $(cat {path}.rc)")

    def kill(self):
        self._machine.run(f"kill -KILL $(cat {self._path}.pid)")
        self._machine.wait_until(f"test -s {self._path}.rc && rm {self._path}.rc")

    def finish(self):
        """Tell hht to stop, and return its result."""
        self._machine.run(f": >{self._path}.stop")
        return json.loads(self.wait())


class Client(Job):
    """A queue that stays open between the steps of guest/client.c."""

    def __init__(self, machine, path, target, options):
        machine.run(f"mkfifo {path}.in")
        super().__init__(machine, path, f"exec {hht_line('client', target, **options)} <>{path}.in")
        self._answers = 0
        self.buffer_size = self.answer()

    def __enter__(self):
        return self

    def __exit__(self, error, *_):
        if not error:
            self.do("quit")
            self.wait()

    def begin(self, *step):
        """Start a step that may not end by itself."""
        self._machine.run(f"echo {' '.join(map(str, step))} 1<>{self._path}.in")

    def has_answered(self):
        """Return whether the step that was begun has ended, or the program has."""
        more_lines = f"$(wc -l <{self._path}.out) -gt {self._answers}"
        return not self._machine.status(f"test {more_lines} -o -s {self._path}.rc")[0]

    def answer(self):
        self._machine.wait_until(self.has_answered)
        self._answers += 1
        line = self._machine.run(f"sed -n {self._answers}p {self._path}.out")
        if not line or line.startswith("hht:"):
            self.wait()  # It has failed, and this says why.
        return json.loads(line)

    def do(self, *step):
        self.begin(*step)
        return self.answer()

    def read(self, *segments):
        self.do("submit", *segments)
        return self.do("finish")
