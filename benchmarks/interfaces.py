"""Pushes, history queries and the stream through a real service, each at two sizes, on simulated data."""

import asyncio
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.plants import prepare, site_readings, write_site
from softgauge_connectors.times import iso
from tests.service.harness import MINUTE, START, Served

STORED, MINUTES, NAMES = 4320, 50_000, ["ash0", "underflow0"]


class Pusher:
    def __init__(self, served):
        self.served, self.minute = served, STORED

    def __call__(self, rows=1):
        """Give the seconds from sending `rows` minutes until their forecasts are stored and out."""
        self.minute += rows
        response = self.served.push(site_readings(NAMES, self.minute - rows, self.minute, MINUTES))
        return response.raise_for_status().elapsed.total_seconds()


async def fan_out(served, push, subscribers):
    """Give the median seconds from a push until every subscriber has both of its forecasts."""
    host, port = served.url.removeprefix("http://").split(":")
    streams = [await asyncio.open_connection(host, port) for _ in range(subscribers)]
    for reader, writer in streams:
        writer.write(b"GET /v1/stream HTTP/1.1\r\nHost: localhost\r\n\r\n")
        await reader.readuntil(b": connected\n\n")
    times = []
    for _ in range(20):
        started = time.perf_counter()
        push()
        for reader, _ in streams * 2:
            await reader.readuntil(b"}\n\n")
        times.append(time.perf_counter() - started)
    for _, writer in streams:
        writer.close()
    return median(times)


def main():
    with tempfile.TemporaryDirectory() as folder:
        path = write_site(Path(folder), 2)
        prepare(path, STORED, MINUTES)
        with Served(path) as served:
            push = Pusher(served)
            for name in NAMES:
                served.http.post(f"/v1/sensors/{name}/models/pause").raise_for_status()
            for rows, repeats in ((1, 100), (1440, 3), (14_400, 2)):
                seconds = median(push(rows) for _ in range(repeats))
                print(f"push of {rows:,} minutes, 2 sensors, stored and forecast: {seconds * 1000:,.1f} ms")
            push(12_000)
            for rows in (360, 4320, 43_200):
                span = {"start": iso(START + (push.minute - rows) * MINUTE)}
                calls = [served.http.get("/v1/sensors/ash0/history", params=span) for _ in range(5)]
                seconds = median(call.raise_for_status().elapsed.total_seconds() for call in calls)
                print(f"history of {rows:,} rows: {seconds * 1000:,.1f} ms")
            for subscribers in (20, 200):
                seconds = asyncio.run(fan_out(served, push, subscribers))
                print(f"push to the last of {subscribers} subscribers: {seconds * 1000:,.1f} ms")


if __name__ == "__main__":
    main()
