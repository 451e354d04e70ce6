"""The web role's socket and server."""

import errno
import ipaddress
import os
import socket

import uvicorn
from fastapi import FastAPI

from stream_ad.config.settings import HttpSettings
from stream_ad.errors import ConfigError

_DRAIN_SECONDS = 10  # For requests under way at a stop. Supervisors usually allow 30.


def loopback_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    try:
        address = ipaddress.ip_address("127.0.0.1" if host.lower() == "localhost" else host)
    except ValueError:
        address = None
    if address is None or not address.is_loopback:
        raise ConfigError(
            f"http.host is {host!r}, but the API has no access control, so it listens only on a "
            "loopback address such as 127.0.0.1. To reach it from elsewhere, put a reverse proxy "
            "that checks who is asking in front of it."
        )
    return address


def listen(settings: HttpSettings) -> socket.socket:
    """Bound before anything starts, so that a busy port is one message and not half a service."""
    address = loopback_address(settings.host)
    family = socket.AF_INET6 if address.version == 6 else socket.AF_INET
    try:
        listener = socket.create_server((str(address), settings.port), family=family)
    except OSError as error:
        cause = os.strerror(error.errno or errno.EINVAL).lower()
        raise ConfigError(
            f"Cannot listen on {settings.host} port {settings.port}: {cause}. "
            "Choose another with --set http.port=NUMBER."
        ) from None
    # Connections inherit this. Without it, each reply waits 40 ms between its head and its body.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return (
        f"http://[{host}]:{port}" if listener.family == socket.AF_INET6 else f"http://{host}:{port}"
    )


def server_for(app: FastAPI) -> uvicorn.Server:
    config = uvicorn.Config(
        app, log_config=None, access_log=False, timeout_graceful_shutdown=_DRAIN_SECONDS
    )
    return uvicorn.Server(config)
