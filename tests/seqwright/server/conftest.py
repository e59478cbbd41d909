"""Real servers on loopback, in threads of the test's own process."""

import functools
import socket
import threading
from contextlib import ExitStack

import httpx
import pytest
import uvicorn

from seqwright.api.inputs import InputOptions, Inputs
from seqwright.api.review import Review
from seqwright.server.app import create_app
from seqwright.server.limits import Limits
from seqwright.server.metrics import Metrics
from seqwright.server.models import Models, ServedModel
from seqwright.shared.data.findings import Findings

METRICS = Metrics()


@pytest.fixture(scope="session")
def served(trained):
    """From a task's name to its run as a model of that name, which is loaded once."""
    return functools.cache(lambda task: ServedModel(task, trained(task).path, METRICS))


@pytest.fixture
def serve(served):
    """Start a server for tasks or run folders, and return a client. `review` is two files."""

    def start(*runs, token="", review=None, **limits):
        each = [served(x) if isinstance(x, str) else ServedModel("m", x, METRICS) for x in runs]
        if review:
            run, (file, labels) = each[0].version.run, review
            inputs = Inputs.of_source(file, run.task, run.config, InputOptions(), (), Findings())
            review = Review(run, inputs, labels)
        app = create_app(
            Models({m.name: m for m in each}), METRICS, Limits(**limits), token, review
        )
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        return stack.enter_context(httpx.Client(base_url=url, timeout=120, trust_env=False))

    with ExitStack() as stack:
        yield start
