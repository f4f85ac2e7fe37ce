"""`demo` and `simulate`."""

import os
import secrets
import signal
import socket
import tempfile
import time
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Annotated

import typer

from softgauge.cli.service import start_logging
from softgauge_connectors.errors import InputError
from softgauge_connectors.times import parse_duration

Seed = Annotated[int, typer.Option(min=0, help="Another seed gives other coal, feed and noise.")]
Faults = Annotated[
    list[str] | None,
    typer.Option(
        "--fault", metavar="TAG=FAULT", help='An instrument that lies from the start, as "clean_ash=step -1".'
    ),
]


def demo(
    listen: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="The service's address.")
    ] = "127.0.0.1:8000",
    close_loop: Annotated[
        bool, typer.Option("--close-loop", help="Let the example client apply the advice to the plants.")
    ] = False,
    state: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Keep the config and state here, not in a temporary folder."),
    ] = None,
    seed: Seed = 0,
    faults: Faults = None,
) -> None:
    """Run a simulated washery and thickener on an OPC UA server, with the service on top."""
    print("Simulating four days of history and loading the service...", flush=True)
    from softgauge.simulator.demo import PERIOD, Simulation, write_config

    url = f"opc.tcp://127.0.0.1:{_free_port()}"
    with nullcontext(state) if state else tempfile.TemporaryDirectory(prefix="softgauge-demo-") as folder:
        config = write_config(Path(folder), listen, url)
        from softgauge import serve as server

        start_logging()
        simulation = Simulation(url, PERIOD, seed, faults or ())
        simulation.store_history(config)
        wildcard = config.service.host in ("0.0.0.0", "::")
        page = f"http://127.0.0.1:{config.service.port}" if wildcard else f"http://{listen}"
        if close_loop:
            simulation.close_loops(config, page)
        token = "$SOFTGAUGE_TOKEN"
        if not os.environ.get("SOFTGAUGE_TOKEN"):
            token = os.environ["SOFTGAUGE_TOKEN"] = secrets.token_urlsafe(16)
        steering = "The advice steers the plants" if close_loop else "Operators steer (try --close-loop)"
        print(
            f"\n  Live page   {page}/"
            f"\n  Forecasts   {page}/v1/sensors/ash/forecast"
            f"\n              {page}/v1/sensors/underflow/forecast"
            f"\n              {page}/v1/sensors/line2_ash/forecast  (no meter: from samples)"
            f"\n  Metrics     {page}/metrics"
            f"\n  The plant   {url}"
            f"\n  Its config  {Path(folder) / 'demo.toml'}"
            f"\n  Token       {token}"
            f"\n\nA plant minute passes each second. {steering}."
            "\nForecasts are uncertain for the minute or so that the networks train. Ctrl-C stops.\n",
            flush=True,
        )
        server.serve(config)


def simulate(
    url: Annotated[str, typer.Option(help="Where the server listens.")] = "opc.tcp://127.0.0.1:4840",
    period: Annotated[str, typer.Option(help="How long a simulated minute takes.")] = "1s",
    history: Annotated[
        Path | None, typer.Option(metavar="CSV", help="Write the plants' last four days here, for import.")
    ] = None,
    seed: Seed = 0,
    faults: Faults = None,
) -> None:
    """Run only the simulated plants, on an OPC UA server that has no security."""
    from softgauge.simulator.demo import Simulation
    from softgauge_connectors.urls import check_url

    try:
        check_url(url, ("opc.tcp",), "opc.tcp://127.0.0.1:4840")
        if (millis := parse_duration(period)) < 20:
            raise ValueError("--period must be at least 20ms")
    except ValueError as error:
        raise InputError(str(error)) from None
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        simulation = Simulation(url, millis, seed, faults or ())
        if history:
            simulation.write_history(history)
        print(f"Serving the washery and the thickener on {url}. Ctrl-C stops.", flush=True)
        while not simulation.running.done():
            time.sleep(0.5)  # on Windows, Ctrl-C does not end a wait for a future
        simulation.running.result()


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])
