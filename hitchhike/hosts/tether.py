"""A private folder for SSH's control sockets. It and their connections die with the controller."""

import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

_SCRIPT = Path(__file__).with_name("scripts") / "tether.sh"
_EXIT_SECONDS = 5


class Tether:
    """A pipe tells of our death, as macOS has no parent-death signal."""

    def __init__(self) -> None:
        # In /tmp, because the path of a socket must be short.
        self.folder = Path(tempfile.mkdtemp(prefix="hitchhike-", dir="/tmp"))
        self._said = tempfile.TemporaryFile()  # noqa: SIM115
        self._process: subprocess.Popen[bytes] | None = None

    def start(
        self, command: Sequence[str] = (), environment: Mapping[str, str] | None = None
    ) -> None:
        """Start watching. A command runs without a terminal, and Ctrl-C does not reach it."""
        self._process = subprocess.Popen(
            ["sh", _SCRIPT, self.folder, *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,  # It ends when the script has cleaned up.
            stderr=self._said,
            env={**os.environ, **(environment or {})},
            start_new_session=True,
        )

    def ended(self, patience: float = 0) -> bool:
        """Return whether the command has ended, or does so within that time."""
        assert self._process
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(patience)
        return self._process.returncode is not None

    def said(self) -> str:
        """Return the command's stderr so far."""
        return os.pread(self._said.fileno(), 1 << 20, 0).decode(errors="replace")

    def close(self) -> None:
        if process := self._process:
            try:
                process.communicate(timeout=_EXIT_SECONDS)
            except subprocess.TimeoutExpired:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.communicate()
        self._said.close()
        shutil.rmtree(self.folder, ignore_errors=True)
