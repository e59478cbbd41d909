"""Ctrl-C and SIGTERM, which both ask a run to stop."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def on_stop_request(action: Callable[[], object]) -> Iterator[None]:
    """Call `action` on SIGINT or SIGTERM. Does nothing off the main thread, which owns signals."""
    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    before = {number: signal.signal(number, lambda *_: action()) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler or signal.SIG_DFL)


def interrupt() -> None:
    raise KeyboardInterrupt
