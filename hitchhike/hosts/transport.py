"""Running one command line on a host, and the transport for this machine."""

import subprocess
import tempfile
from contextlib import suppress
from typing import Protocol

from hitchhike.model.trial import Output

GRACE_SECONDS = 15
"""How long a job gets to end once its stdin is closed."""


class Transport(Protocol):
    def execute(self, line: str, timeout: float, data: bytes | None) -> Output:
        """Run a shell line. Its stdin gives `data`; with None, it stays open until we give up.

        Raises TimeoutError at the deadline, and HostError if the host is lost.
        """

    def close(self) -> None: ...


def output(exit_code: int, stdout: bytes, stderr: bytes) -> Output:
    return Output(exit_code, stdout.decode(errors="replace"), stderr.decode(errors="replace"))


class LocalTransport:
    def execute(self, line: str, timeout: float, data: bytes | None) -> Output:
        with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
            process = subprocess.Popen(
                ["sh", "-c", line], stdin=subprocess.PIPE, stdout=stdout, stderr=stderr
            )
            assert process.stdin is not None
            try:
                if data is not None:
                    with suppress(BrokenPipeError), process.stdin:
                        process.stdin.write(data)
                process.wait(timeout)
            except subprocess.TimeoutExpired:
                raise TimeoutError from None
            finally:
                process.stdin.close()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(GRACE_SECONDS)
            stdout.seek(0)
            stderr.seek(0)
            return output(process.returncode, stdout.read(), stderr.read())

    def close(self) -> None:
        pass
