"""Messages and progress, on stderr so that stdout carries only data."""

import shlex
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from hitchhike.model.text import shown
from hitchhike.model.units import format_duration

_console = Console(stderr=True, soft_wrap=True, markup=False, highlight=False, emoji=False)
_HEARTBEAT_SECONDS = 30
_spinning = threading.Lock()
_verbose = threading.Event()


def say(message: str) -> None:
    """Print one message."""
    _console.print(shown(message, height=None))


def show_commands() -> None:
    """Have `command` print from now on."""
    _verbose.set()


def command(words: Sequence[object] | str, host: str = "") -> None:
    """Tell of a command that is about to run, if the user has asked for that."""
    if _verbose.is_set():
        say(f"{host}$ {words if isinstance(words, str) else shlex.join(map(str, words))}")


@contextmanager
def step(title: str, detail: Callable[[], str] = str) -> Iterator[None]:
    """Show that a long step is alive: a spinner on a terminal, a line now and then in a log."""
    began = time.monotonic()

    def status() -> str:
        return f"{title} ({format_duration(time.monotonic() - began)}) {detail()}".rstrip()

    # Several hosts' threads cannot share one spinner, and nor can a step within a step.
    on_main_thread = threading.current_thread() is threading.main_thread()
    if sys.stderr.isatty() and on_main_thread and not _spinning.locked():
        spinner = Spinner("dots")

        def render() -> Spinner:
            spinner.update(text=Text(shown(status())[: _console.width - 3]))
            return spinner

        with _spinning, Live(console=_console, get_renderable=render, transient=True):
            yield
        return

    done = threading.Event()

    def beat() -> None:
        while not done.wait(_HEARTBEAT_SECONDS):
            say(f"  {status()}")

    say(title)
    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        done.set()
