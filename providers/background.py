"""Blocking work on threads that never hold up the program's exit."""

from __future__ import annotations

import gc
import threading
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Future

T = TypeVar("T")
Item = TypeVar("Item")


def start(work: Callable[..., T], *arguments: Any) -> Future[T]:
    # An executor joins its threads at exit, so a hung endpoint or keyring would hang `q`.
    from concurrent.futures import Future

    future: Future[T] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work(*arguments))
            except Exception as error:
                future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


async def off_loop(work: Callable[..., T], *arguments: Any) -> T:
    import asyncio

    return await asyncio.wrap_future(start(work, *arguments))


def resume_collecting() -> None:
    """For a program that has loaded and keeps running. What it loaded is never scanned again."""
    gc.freeze()
    gc.enable()


def gather(work: Callable[[Item], T], items: Iterable[Item], at_once: int = 16) -> list[T]:
    """`work` over all items side by side; results come in the items' order."""
    slots = threading.Semaphore(at_once)
    futures: list[Future[T]] = []
    for item in items:
        slots.acquire()
        futures.append(start(work, item))
        futures[-1].add_done_callback(lambda _: slots.release())
    return [future.result() for future in futures]
