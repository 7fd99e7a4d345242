"""How a command ends: with a message and an exit code, and never a traceback."""

import atexit
import errno
import gc
import io
import os
import signal
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from hitchhike.model.errors import HitchhikeError, InputError

_DEBUG = "HITCHHIKE_TRACEBACK"
# Plans and runs are millions of objects that stay. At Python's 700, looking among them for garbage
# takes a quarter of the time.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000
_PATHLIB_COMPLAINTS = ("Symlink loop", "Could not determine home")
_BAD_PATHS = {
    errno.EACCES: "Check its owner and mode, or use another place.",
    errno.EEXIST: "Move it away, or use another place.",
    errno.EISDIR: "A file is needed here.",
    errno.ELOOP: "Mend the link.",
    errno.ENAMETOOLONG: "Use a shorter name.",
    errno.ENOENT: "Check the path, and that the current folder is still there.",
    errno.ENOTDIR: "A folder is needed where this path has a file.",
    errno.EROFS: "Use a place that can be written.",
}


class Program(click.Group):
    """Turns errors, and the signals that ask us to stop, into messages and exit codes."""

    def main(self, *arguments: Any, **options: Any) -> Any:
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)  # A long run need not be taken apart on the way out.
        _prepare_streams()
        try:
            try:
                return super().main(*arguments, **options)
            finally:
                sys.stdout.flush()
        except BrokenPipeError:
            code = 1
        except Exception as error:
            explained = _explain(error)
            if not explained and os.environ.get(_DEBUG):
                raise
            explained = explained or _unexpected(error)
            with suppress(OSError):
                click.echo(f"Error: {explained}", err=True)
            code = explained.exit_code
        _drop_unwritten()
        sys.exit(code)

    def invoke(self, ctx: click.Context) -> Any:
        for number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) == signal.SIG_DFL:  # Not under nohup.
                signal.signal(number, signal.default_int_handler)
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            with suppress(OSError):  # After SIGHUP there is no terminal.
                click.echo("Interrupted.", err=True)
            ctx.exit(130)


def _prepare_streams() -> None:
    """Let any text be printed, though a stream is closed or its encoding lacks a character."""
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open("r+"))  # noqa: SIM115 (it stays open)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # With the first, a path that is not UTF-8 comes out as it went in.
        in_utf8 = sys.stdout.encoding.lower() == "utf-8"
        sys.stdout.reconfigure(errors="surrogateescape" if in_utf8 else "backslashreplace")


def _drop_unwritten() -> None:
    """Python would complain of it once more, when it flushes the streams at exit."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _explain(error: Exception) -> HitchhikeError | None:
    if isinstance(error, HitchhikeError):
        return error
    if isinstance(error, OSError):
        cause, place = error.strerror or str(error), str(error.filename or "")
        if error.errno in _BAD_PATHS:
            return InputError(cause, _BAD_PATHS[error.errno], place=place)
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        return HitchhikeError(cause, "Make room, and try again." if full else "", place=place)
    if isinstance(error, UnicodeEncodeError) and error.encoding != "utf-8":
        letters = ascii(error.object[error.start : error.end])
        cause = f"the locale's encoding, {error.encoding}, lacks {letters}"
        return InputError(cause, "Set LC_ALL=C.UTF-8, or PYTHONUTF8=1.")
    if isinstance(error, MemoryError):
        return HitchhikeError("out of memory", "Is an input far larger than it should be?")
    if isinstance(error, RuntimeError) and str(error).startswith(_PATHLIB_COMPLAINTS):
        return InputError(str(error), "Check the links in your paths, and any ~ at their start.")
    return None


def _unexpected(error: Exception) -> HitchhikeError:
    last = traceback.extract_tb(error.__traceback__)[-1]
    return HitchhikeError(
        f"unexpected {type(error).__name__} at {last.filename}:{last.lineno}: {error}",
        f"If your input is sound, report this with what {_DEBUG}=1 prints.",
    )
