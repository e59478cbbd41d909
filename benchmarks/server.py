"""`seqwright serve` on loopback, with DistilBERT SST-2 and the sentences of SST's development set.

Usage: python benchmarks/server.py throughput PEERS_PYTHON [ONNX_FOLDER] | latency | soak

`throughput` takes turns with a transformers pipeline behind FastAPI. `latency` compares a lone
request with `Run.predict`. `soak` sends good and bad requests across two changes of version.
"""

import asyncio
import itertools
import json
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import uvloop

import seqwright
from seqwright.api.job import Job
from seqwright.shared.data.findings import Findings

MODEL = "hf://distilbert/distilbert-base-uncased-finetuned-sst-2-english"
CLIENTS, TURNS, TURN_SECONDS, SOAK_REQUESTS = 32, 3, 10, 20_000


class Client:
    """HTTP by hand over one connection, since a library would take a share of the two cores."""

    def __init__(self, url: str) -> None:
        address, _, self._path = url.removeprefix("http://").partition("/")
        self._port, self._streams = int(address.partition(":")[2]), None

    async def post(self, body: object) -> tuple[int, bytes, Any]:
        self._streams = self._streams or await asyncio.open_connection("127.0.0.1", self._port)
        reader, writer = self._streams
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        fields = (
            f"Host: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(content)}"
        )
        writer.write(f"POST /{self._path} HTTP/1.1\r\n{fields}\r\n\r\n".encode() + content)
        head = await reader.readuntil(b"\r\n\r\n")
        length = int(head.partition(b"content-length:")[2].split()[0])
        return int(head.split()[1]), head, json.loads(await reader.readexactly(length))


@contextmanager
def running(*command: object) -> Iterator[tuple[str, int]]:
    """A server's endpoint and its process id."""
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        try:
            yield next(x.split()[1] for x in process.stdout if "Endpoint:" in x), process.pid
        finally:
            process.terminate()


def ours(run: object) -> Any:
    return running(sys.executable, "-m", "seqwright", "serve", run, "--port=0")


def gigabytes(pid: int, field: str = "VmRSS") -> float:
    return int(Path(f"/proc/{pid}/status").read_text().split(f"{field}:")[1].split()[0]) / 1e6


def sentences() -> list[str]:
    job = Job.of("sentiment", "sst")
    texts = [e.text for e in job.task.reader.read(*job.files["dev"], job.config, Findings())]
    return random.Random(0).sample(texts, len(texts))


async def requests_a_second(url: str, seconds: float) -> float:
    texts, answered = itertools.cycle(sentences()), []
    started = time.perf_counter()

    async def ask(client: Client) -> None:
        while time.perf_counter() < started + seconds:
            answered.append((await client.post({"inputs": [next(texts)]}))[0])

    await asyncio.gather(*(ask(Client(url)) for _ in range(CLIENTS)))
    assert {*answered} == {200}
    return len(answered) / (time.perf_counter() - started)


async def throughput(peers_python: str, model: str = MODEL) -> None:
    peer = running(peers_python, Path(__file__).parent / "peers/pipeline_server.py")
    with ours(model) as (url, pid), peer as (peer_url, peer_pid):
        urls = {
            "Seqwright": url,
            "peer, on threads": peer_url,
            "peer, in turn": f"{peer_url}/async",
        }
        rates = {name: [] for name in urls}
        for seconds in [2] + [TURN_SECONDS] * TURNS:  # the first turn warms up
            for name in urls:
                rates[name].append(await requests_a_second(urls[name], seconds))
        for name, (_, *each) in rates.items():
            spread = f"{min(each):.1f} to {max(each):.1f}"
            print(f"{name}: {statistics.median(each):.1f} requests a second ({spread})")
        print(f"peak {gigabytes(pid, 'VmHWM'):.2f} GB, peer {gigabytes(peer_pid, 'VmHWM'):.2f} GB")


async def latency() -> None:
    run, served, direct = seqwright.load(MODEL), [], []
    with ours(MODEL) as (url, _):
        client = Client(url)
        for text in sentences()[:300]:
            started = time.perf_counter()
            await client.post({"inputs": [text]})
            between = time.perf_counter()
            run.predict([text])
            served.append(1000 * (between - started))
            direct.append(1000 * (time.perf_counter() - between))
    print(f"median {statistics.median(served):.1f} ms, Run.predict {statistics.median(direct):.1f}")


async def soak() -> None:
    texts, outcomes, memory = sentences()[:200], Counter[str](), {}
    expected = {answer["text"]: answer for answer in seqwright.load(MODEL).predict(texts)}
    bad = [
        (b"{broken", 422),
        ({"inputs": "no list"}, 422),
        ({"inputs": ["a"], "settings": {"target_precision": 7}}, 422),
        ({"inputs": ["a"] * 1001}, 413),
        ({"inputs": ["a" * 200_001]}, 413),
    ]

    def is_right(text: str, answer: dict[str, Any]) -> bool:
        gaps = [abs(answer["scores"][name] - p) for name, p in expected[text]["scores"].items()]
        return answer["text"] == text and max(gaps) < 1e-4

    async def ask(client: Client) -> None:
        for number in numbers:
            if number % 2000 == 0:
                memory[number] = f"{gigabytes(pid):.2f}"
            if number in (4000, 12_000):
                (run / f"next{number}").rename(run / f"export/{number}")
            if number % 4 == 0:
                body, status = bad[number % 5]
                outcomes["refused" if (await client.post(body))[0] == status else "WRONG"] += 1
                continue
            text, others = texts[number % 199], [None] * (number % 4 == 1)
            status, head, answers = await client.post({"inputs": [text, *others]})
            errors = [each for each in answers if "error" in each]
            if status == 200 and is_right(text, answers[0]) and len(errors) == len(others):
                outcomes[f"version {int(head.partition(b'model-version:')[2].split()[0])}"] += 1
            else:
                outcomes["WRONG"] += 1

    with tempfile.TemporaryDirectory() as scratch:
        run = shutil.copytree(seqwright.load(MODEL).path, Path(scratch, "run"))
        for number in (4000, 12_000):
            shutil.copytree(run / "export/1", run / f"next{number}")
        with ours(run) as (url, pid):
            numbers = iter(range(1, SOAK_REQUESTS + 1))
            await asyncio.gather(*(ask(Client(url)) for _ in range(CLIENTS)))
    print(dict(outcomes), "\nGB after so many requests:", memory)


if __name__ == "__main__":
    name, *arguments = sys.argv[1:]
    uvloop.run({"throughput": throughput, "latency": latency, "soak": soak}[name](*arguments))
