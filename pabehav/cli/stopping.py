"""Makes a request to stop, as from a CI job or a closed terminal, unwind the command as Ctrl-C does."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import click

SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]
SIGNAL_EXIT_STATUS = 128  # plus the signal's number, as shells report it


@contextmanager
def stopping_cleanly() -> Iterator[None]:
    # Only the main thread may handle signals, and one that is ignored, as under nohup, stays so.
    is_main = threading.current_thread() is threading.main_thread()
    handled = [number for number in SIGNALS if is_main and signal.getsignal(number) == signal.SIG_DFL]
    received = []

    def stop(number: int, _frame: object) -> None:
        received.append(number)
        if len(received) == 1:  # a second must not cut the cleaning short
            raise SystemExit(SIGNAL_EXIT_STATUS + number)

    for number in handled:
        signal.signal(number, stop)
    try:
        yield
    finally:
        if received:
            with suppress(OSError):  # the terminal may be gone
                click.echo(f"Stopped by {signal.Signals(received[0]).name}.", err=True)
        for number in handled:
            signal.signal(number, signal.SIG_DFL)
