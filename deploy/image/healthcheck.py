#!/usr/bin/env python3
"""Fail unless the service in this container takes calls. A stopped plant is no reason for a restart."""

import ssl
import sys
import tomllib
from http.client import HTTPConnection, HTTPSConnection
from pathlib import Path

config = Path(sys.argv[1] if sys.argv[1:] else "/etc/softgauge/plant.toml")
service = tomllib.loads(config.read_text("utf-8-sig")).get("service", {}) if config.exists() else {}
host, _, port = service.get("listen", "127.0.0.1:8000").rpartition(":")
address = {"0.0.0.0": "127.0.0.1", "[::]": "[::1]"}.get(host, host) + f":{port}"
connection = HTTPConnection(address, timeout=8)
if "tls" in service:
    # The certificate is for the plant's name, not for loopback, and the call carries no secret.
    unchecked = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    unchecked.check_hostname, unchecked.verify_mode = False, ssl.CERT_NONE
    connection = HTTPSConnection(address, timeout=8, context=unchecked)
try:
    connection.request("GET", "/healthz")
    sys.exit(connection.getresponse().status != 200)
except OSError as error:
    sys.exit(f"{address}: {error}")
