"""The peer of `benchmarks/server.py`: a transformers pipeline behind FastAPI, in two forms."""

import socket
from typing import Any

import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel
from transformers import pipeline
from turns import SENTIMENT

app, classify = FastAPI(), pipeline("text-classification", SENTIMENT)


class Question(BaseModel):
    inputs: list[str]


@app.post("/predict")
def on_a_thread(question: Question) -> Any:
    return classify(question.inputs)


@app.post("/predict/async")
async def in_turn(question: Question) -> Any:
    return classify(question.inputs)


if __name__ == "__main__":
    listener = socket.socket(proto=socket.IPPROTO_TCP)  # or asyncio would leave Nagle's delay on
    listener.bind(("127.0.0.1", 0))
    listener.listen()
    print(f"Endpoint: http://127.0.0.1:{listener.getsockname()[1]}/predict", flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])
