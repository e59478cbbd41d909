import socket
import time

import pytest

ROUTE, BODY = "/models/sentiment/predict", {"inputs": ["lovely"]}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1"}, 200),
        ({"Host": "[::1]:1", "Origin": "http://[::1]:1"}, 200),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "localhost.example"}, 403),
        ({"Host": "example.com@localhost"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:1", "Origin": "http://localhost:2"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"}, 403),
    ],
)
def test_other_sites_are_refused(serve, headers, status):
    assert serve("sentiment").post(ROUTE, json=BODY, headers=headers).status_code == status


def test_a_token_guards_all_but_health(serve):
    client = serve("sentiment", token="open:sesame")
    for path in ["/", "/metrics", "/openapi.json", "/v1/models/sentiment", "/models/a/report"]:
        assert client.get(path).status_code == 401
    assert client.get("/health").json() == {"status": "ok"}
    bearer = {"Authorization": "Bearer open:sesame", "Host": "models.example"}
    for options, status in [
        ({"headers": bearer}, 200),
        ({"auth": ("anyone", "open:sesame")}, 200),
        ({"headers": bearer | {"Origin": "https://other.example"}}, 403),
        ({"headers": {"Authorization": "Bearer open"}}, 401),
        ({"headers": {"Authorization": b"Basic \xe9"}}, 401),
    ]:
        assert client.post(ROUTE, json=BODY, **options).status_code == status
    assert "sesame" not in client.get("/", headers=bearer).text


def test_a_full_queue_gives_503_until_there_is_room(serve):
    client = serve("sentiment", max_queue=1)

    def wait_for(length):
        deadline = time.monotonic() + 60
        while f"seqwright_queue {length}.0" not in client.get("/metrics").text:
            assert time.monotonic() < deadline

    with socket.create_connection(("127.0.0.1", client.base_url.port)) as slow:
        slow.sendall(
            f"POST {ROUTE} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n".encode()
        )
        wait_for(1)
        response = client.post(ROUTE, json=BODY)
        assert (response.status_code, response.headers["retry-after"]) == (503, "1")
    wait_for(0)
    assert client.post(ROUTE, json=BODY).status_code == 200
