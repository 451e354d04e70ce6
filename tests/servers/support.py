"""What the test servers have in common."""

import os
import random
import socket
from contextlib import contextmanager

import pytest

# Below the range from which systems pick the ports of outgoing connections, one of which could
# otherwise take a server's port while it restarts.
_PORTS = range(20_000, 32_000)


class NotInstalledError(Exception):
    """Says what to install."""


def free_port():
    while True:
        port = random.SystemRandom().choice(_PORTS)
        try:
            socket.create_server(("127.0.0.1", port)).close()
        except OSError:
            continue
        return port


@contextmanager
def required():
    """Only CI is bound to have every server."""
    try:
        yield
    except NotInstalledError as missing:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(missing))


def serve(server):
    """The body of a fixture."""
    with required(), server() as running:
        yield running
