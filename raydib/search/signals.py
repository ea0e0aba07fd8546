"""Turns a signal into a request to stop, which the search meets at its next step."""

import signal
import threading
from types import FrameType, TracebackType
from typing import Any

from raydib.errors import Interrupted

_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Signals:
    def __init__(self) -> None:
        self.received: int | None = None
        self._before: dict[int, Any] = {}

    def __enter__(self) -> "Signals":
        if threading.current_thread() is threading.main_thread():
            # Tune takes SIGUSR1 and never gives it back.
            self._before = {each: signal.getsignal(each) for each in (*_STOPS, signal.SIGUSR1)}
            for each in _STOPS:
                if each != signal.SIGHUP or self._before[each] != signal.SIG_IGN:  # nohup
                    signal.signal(each, self._note)
        return self

    def __exit__(self, kind: type | None, error: object, trace: TracebackType | None) -> None:
        for each, handler in self._before.items():
            signal.signal(each, handler)
        # A signal to the whole process group also ends Ray, whose complaints are then no news.
        if self.received and kind is not Interrupted:
            raise Interrupted(self.received) from None

    def _note(self, number: int, frame: FrameType | None) -> None:
        if self.received == number == signal.SIGINT:  # a second Ctrl-C does not wait
            raise Interrupted(number)
        self.received = number
