"""Seconds from a server's return until each tag's new value arrives, beside asyncua's own reconnect.

python -m benchmarks.reconnect

Both clients sample every half second and keep their default timeouts. The server is node-opcua.
"""

import asyncio
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from asyncua import Client

from tests.peers.node import Dcs, Node
from tests.peers.running import Listener, running
from tests.peers.wire import Wire
from tests.support import wait_for

NAMES = [f"T{number}" for number in range(20)]
OLD, NEW, DECOY = 1.0, 2.0, 99.0
PATIENCE = 40


class Stock:
    """The client that asyncua's documentation leads to."""

    def __init__(self, url):
        self.url, self.values = url, {}

    def datachange_notification(self, node, value, _):
        self.values[node.nodeid.Identifier] = value

    async def run(self):
        async with Client(self.url, auto_reconnect=True) as client:
            index = await client.get_namespace_index("urn:plant")
            subscription = await client.create_subscription(500, self)
            for name in NAMES:
                await subscription.subscribe_data_change(client.get_node(f"ns={index};s={name}"))
            await asyncio.Future()


def restart(down=0, **options):
    def outage(dcs, _):
        dcs.stop()
        time.sleep(down)
        dcs.start(dict.fromkeys(NAMES, OLD), **options)

    return outage


def freeze(seconds):
    def outage(dcs, _):
        dcs.node.process.suspend()
        time.sleep(seconds)
        dcs.node.process.resume()

    return outage


OUTAGES = {
    "restarted at once": restart(),
    "down for 35 s": restart(down=35),
    "frozen for 3 s": freeze(3),
    "frozen for 15 s": freeze(15),
    "connection silent": lambda _, silence: silence(),
    "namespace moved": restart(decoy=DECOY),
    "5 tags to a call": restart(limit=5),
}


def recover(node, folder, outage):
    """Give the seconds that softgauge and the stock client took, or why they did not recover."""
    with ExitStack() as stack:
        dcs = stack.enter_context(Dcs(node, folder))
        dcs.start(dict.fromkeys(NAMES, OLD))
        on_wire = stack.enter_context(running(wire := Wire(dcs.port)))
        wait_for(lambda: wire.listening)
        ours, stock = Listener(wire.url, NAMES, folder, period=2000, timeout="5s"), Stock(wire.url)
        stack.enter_context(running(ours.source))
        stack.enter_context(running(stock))
        views = (lambda: {each.tag: each.value for each in ours.readings if each.good}, stock.values.copy)
        wait_for(lambda: all(view() == dict.fromkeys(NAMES, OLD) for view in views))

        outage(dcs, lambda: on_wire(wire.silence))
        back, results = time.monotonic(), [None, None]
        for name in NAMES:
            dcs.set(name=name, value=NEW)
        while None in results and time.monotonic() < back + PATIENCE:
            for side, view in enumerate(views):
                if results[side] is None and DECOY in view().values():
                    results[side] = "wrong values"
                elif results[side] is None and view() == dict.fromkeys(NAMES, NEW):
                    results[side] = time.monotonic() - back
            time.sleep(0.02)
        return [result or f"none in {PATIENCE} s" for result in results]


def main():
    print(f"{'outage':20}{'softgauge':>16}{'asyncua':>16}{'ratio':>8}")
    with tempfile.TemporaryDirectory() as folder, Node() as node:
        for name, outage in OUTAGES.items():
            ours, stock = results = recover(node, Path(folder), outage)
            cells = (f"{each:.1f} s" if isinstance(each, float) else each for each in results)
            ratio = f"{stock / ours:.1f}" if all(isinstance(each, float) for each in results) else "-"
            print(f"{name:20}{next(cells):>16}{next(cells):>16}{ratio:>8}", flush=True)


if __name__ == "__main__":
    main()
