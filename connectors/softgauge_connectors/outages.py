"""A failure of the network, in words that say what to fix."""

import socket


def explain_outage(error: OSError | UnicodeError) -> str:
    match error:
        case TimeoutError():
            return "no answer in time; check that the server is running and that no firewall is in the way"
        case socket.gaierror() | UnicodeError():
            return "no host has that name; check the URL, or use the IP address"
        case ConnectionRefusedError():
            return "nothing is listening there; start the server, or check the address and the port"
        case _:
            return "the connection was lost or could not be made; check the server and the network"
