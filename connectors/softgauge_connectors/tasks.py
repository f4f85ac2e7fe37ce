"""Loops that live and die together."""

import asyncio
from collections.abc import Coroutine
from typing import Any


async def together(*loops: Coroutine[Any, Any, None]) -> None:
    """Run until one fails, cancel the rest, and raise that one error.

    `asyncio.TaskGroup` would wrap the error in a group, and before Python 3.13 it can lose a cancellation
    that arrives with one, so that a reconnect loop would never stop.
    """
    tasks = [asyncio.create_task(loop) for loop in loops]
    try:
        await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
