"""Running the server until it is asked to stop."""

import os
import socket
from collections.abc import Callable, Sequence
from contextlib import suppress

import uvicorn

from seqwright.api.review import Review
from seqwright.api.run import Run
from seqwright.server.access import TOKEN_VARIABLE, is_loopback
from seqwright.server.app import create_app
from seqwright.server.limits import Limits
from seqwright.server.metrics import Metrics
from seqwright.server.models import Models
from seqwright.shared.errors import UserError

SECONDS_TO_FINISH = 25
"""For the requests under way at a stop. Kubernetes waits 30."""


def serve(
    runs: Sequence[str],
    host: str,
    port: int,
    limits: Limits,
    start_review: Callable[[Run], Review] | None,
    announce: Callable[[str, Sequence[str]], None],
) -> None:
    """`announce` gets the server's URL and the models' names, once it takes connections."""
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    with _bind(host, port, bool(token)) as listener:
        models = Models.load(runs, metrics := Metrics())
        review = start_review(next(iter(models.values())).version.run) if start_review else None
        config = uvicorn.Config(
            create_app(models, metrics, limits, token, review),
            access_log=False,  # a query can hold a user's text
            log_level="error",
            proxy_headers=False,
            server_header=False,
            ws="none",
            timeout_keep_alive=75,  # longer than a load balancer's, which would meet a closed one
            timeout_graceful_shutdown=SECONDS_TO_FINISH,
        )
        listener.listen(config.backlog)
        announce(_url(*listener.getsockname()[:2]), list(models))
        with suppress(KeyboardInterrupt):  # uvicorn raises the signal again, once it has finished
            uvicorn.Server(config).run([listener])


def _bind(host: str, port: int, has_token: bool) -> socket.socket:
    """Before the models load, so that a mistake is told at once."""
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(
            host or None, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE
        )[0]
        if not (has_token or is_loopback(str(address[0]))):
            cause = f"Other machines could reach {host or address[0]}, so it needs a token."
            raise UserError(cause, f"Put a long random one in the variable {TOKEN_VARIABLE}.")
        listener = socket.socket(family, kind, protocol)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    except (OSError, UnicodeError) as error:
        cause = f"It cannot listen on {host}, port {port}: {getattr(error, 'strerror', error)}."
        raise UserError(cause, "Choose another --port or --host.") from error
    return listener


def _url(address: str, port: int) -> str:
    if address in ("0.0.0.0", "::"):
        address = socket.gethostname()
    return f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
