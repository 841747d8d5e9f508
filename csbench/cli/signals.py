"""Stopping a command gently, whether Ctrl-C, a job scheduler or a closed terminal asks for that."""

import asyncio
import os
import signal
import sys
import threading
from collections.abc import Coroutine
from typing import Any, TypeVar

T = TypeVar("T")


def run_until_stopped(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine, and let SIGTERM and SIGHUP cancel it as Ctrl-C does.

    A signal that is ignored, as under `nohup`, stays so.
    """
    received: list[int] = []

    def stop(number: int, task: "asyncio.Task[Any]") -> None:
        if number == signal.SIGHUP:  # writing to a closed terminal is an error
            for stream in (stream for stream in (1, 2) if stream in terminals):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        if not received:  # a shell passes on the terminal's signal, so it may come twice
            task.cancel()
        received.append(number)

    async def listening() -> T:
        task, loop = asyncio.current_task(), asyncio.get_running_loop()
        assert task
        if sys.platform != "win32" and threading.current_thread() is threading.main_thread():
            for number in (signal.SIGTERM, signal.SIGHUP):
                if signal.getsignal(number) is signal.SIG_DFL:
                    loop.add_signal_handler(number, stop, number, task)
        return await work

    terminals = set(filter(os.isatty, (1, 2)))
    try:
        return asyncio.run(listening())
    except asyncio.CancelledError:
        if received:
            raise KeyboardInterrupt from None
        raise
