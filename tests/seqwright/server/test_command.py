import signal
import socket
import subprocess
import sys

import httpx
import pytest


def test_mistakes_are_told_before_any_model_loads(cli, monkeypatch):
    monkeypatch.delenv("SEQWRIGHT_TOKEN", raising=False)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for options, message in [
            (["--host", "0.0.0.0"], "SEQWRIGHT_TOKEN"),
            (["--host", ""], "SEQWRIGHT_TOKEN"),
            (["--port", taken.getsockname()[1]], "Choose another --port"),
            (["--port", 0, "--max-queue", 0], "max_queue cannot be"),
            (["--review", "a.csv"], "--review and --labels"),
            (["--port", 0], "No such run"),
        ]:
            result = cli("serve", "absent", *options)
            assert result.exit_code and message in result.output


@pytest.mark.slow
def test_sigterm_lets_a_request_finish_and_no_text_is_logged(trained):
    command = [sys.executable, "-m", "seqwright", "serve", trained("sentiment").path, "--port=0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, **pipes) as server:
        try:
            url = httpx.URL(server.stdout.readline().split()[1])
            with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
                client.post("/v1/models/run:predict?q=secret", json={"inputs": [["secret"]]})
                body = b'{"inputs": ["a secret", ["secret"]]}'
                with socket.create_connection((url.host, url.port)) as slow:
                    head = f"Host: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
                    slow.sendall(f"POST /models/run/predict HTTP/1.1\r\n{head}".encode())
                    while "seqwright_queue 1.0" not in client.get("/metrics").text:
                        pass
                    server.send_signal(signal.SIGTERM)
                    with pytest.raises(httpx.TransportError):
                        while client.get("/health"):
                            pass
                    slow.sendall(body)
                    assert slow.makefile("rb").read().startswith(b"HTTP/1.1 200")
            assert "secret" not in server.communicate(timeout=60)[0] and server.returncode == 0
        finally:
            server.kill()
