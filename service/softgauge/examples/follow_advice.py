"""Poll a sensor's forecast, and write its advice to a setpoint on an OPC UA server.

python -m softgauge.examples.follow_advice FORECAST_URL OPC_UA_URL NODE [SECONDS_BETWEEN_POLLS]

To hold is to write nothing. The server is reached without security, which suits the simulator alone.
"""

import asyncio
import json
import os
import sys
from datetime import UTC, datetime
from http.client import HTTPException
from urllib.request import Request, urlopen

from asyncua import Client, ua


def poll(url: str) -> tuple[str, float] | None:
    """Give the forecast's time and its advice, or None if the loop must hold."""
    token = os.environ.get("SOFTGAUGE_READ_TOKEN")
    request = Request(url, headers={"Authorization": f"Bearer {token}"} if token else {})
    try:
        with urlopen(request, timeout=5) as response:
            forecast = json.load(response)
    except (OSError, HTTPException, ValueError):  # a 503 too
        return None
    if forecast["advice"] is None or datetime.fromisoformat(forecast["expires_at"]) <= datetime.now(UTC):
        return None
    return forecast["issued_at"], forecast["advice"]["value"]


async def follow(forecast_url: str, server_url: str, node: str, seconds: float = 5) -> None:
    applied = None
    async with Client(server_url) as client:
        setpoint = client.get_node(node)
        kind = await setpoint.read_data_type_as_variant_type()
        while True:
            advice = await asyncio.to_thread(poll, forecast_url)
            if advice and advice != applied:
                await setpoint.write_value(ua.DataValue(ua.Variant(advice[1], kind), StatusCode=None))
                applied = advice
            await asyncio.sleep(seconds)


if __name__ == "__main__":
    if len(sys.argv) not in (4, 5):
        sys.exit(__doc__)
    asyncio.run(follow(sys.argv[1], sys.argv[2], sys.argv[3], *map(float, sys.argv[4:])))
