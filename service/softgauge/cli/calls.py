"""How a command reaches the service that is running on a config's state folder."""

import getpass
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from softgauge_connectors.errors import InputError

if TYPE_CHECKING:
    from softgauge.config.service import ServiceSettings
    from softgauge.library.client import Client


def command_line() -> str:
    """Give the name under which a command goes into the audit trail."""
    return f"command line ({getpass.getuser()})"


@contextmanager
def running_service(service: "ServiceSettings") -> Iterator["Client"]:
    """Give a client with the token in SOFTGAUGE_TOKEN. A refusal becomes an `InputError`."""
    import ssl

    from softgauge.library.client import Client, ServiceError

    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(service.host, service.host)
    url = f"{'https' if service.tls else 'http'}://{f'[{host}]' if ':' in host else host}:{service.port}"
    trust = None
    if service.tls:
        # The service's own certificate is the only one trusted, so the name in it does not matter.
        trust = ssl.create_default_context(cafile=service.tls.certificate)
        trust.check_hostname, trust.verify_flags = False, ssl.VERIFY_X509_PARTIAL_CHAIN
    try:
        with Client(url, os.environ.get("SOFTGAUGE_TOKEN"), timeout=600, verify=trust) as client:
            yield client
    except ServiceError as error:
        causes = {
            None: f"the state folder is in use, but {error}",
            401: "the service refused the token; set SOFTGAUGE_TOKEN to one with the engineer scope",
        }
        raise InputError(causes.get(error.status, str(error))) from None
