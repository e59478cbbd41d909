"""The language models of `tasks/lm` in PyTorch, filled with weights in the order of Keras's."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

Weights = Iterator[Tensor]


def _dense(weights: Weights, bias: bool = True) -> nn.Linear:
    kernel = next(weights)
    layer = nn.Linear(*kernel.shape, bias)
    layer.load_state_dict({"weight": kernel.T} | ({"bias": next(weights)} if bias else {}))
    return layer


def _norm(weights: Weights) -> nn.LayerNorm:
    layer = nn.LayerNorm(len(gain := next(weights)))
    layer.load_state_dict({"weight": gain, "bias": next(weights)})
    return layer


class Lstm(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        kernel, recurrent, bias = next(weights), next(weights), next(weights)
        self.lstm = nn.LSTM(len(kernel), len(recurrent), batch_first=True)
        given = [kernel.T, recurrent.T, bias, 0 * bias]
        self.lstm.load_state_dict(dict(zip(self.lstm.state_dict(), given, strict=True)))
        self.lstm.bias_hh_l0.requires_grad = False  # Keras's layout has one bias

    def forward(self, inputs: Tensor, state: Any) -> tuple[Tensor, Any]:
        outputs, state = self.lstm(inputs, state)
        return outputs, tuple(part.detach() for part in state)


class Block(nn.Module):
    def __init__(self, weights: Weights, heads: int) -> None:
        super().__init__()
        self.heads, self.first_norm = heads, _norm(weights)
        self.query, self.key_value, self.merge = (_dense(weights) for _ in range(3))
        self.second_norm, self.widen, self.narrow = _norm(weights), _dense(weights), _dense(weights)

    def forward(self, hidden: Tensor, past: Tensor, allowed: Tensor, turns: Tensor) -> Any:
        def turned(heads: Tensor) -> Tensor:
            (cosine, sine), (one, other) = turns[:, -heads.shape[2] :], heads.chunk(2, -1)
            return heads * cosine + torch.cat([-other, one], -1) * sine

        normed = self.first_norm(hidden)
        memory = torch.cat([past, self.key_value(normed)], 1)
        query, key, value = (
            part.unflatten(2, (self.heads, -1)).transpose(1, 2)
            for part in (self.query(normed), *memory.chunk(2, -1))
        )
        mixed = functional.scaled_dot_product_attention(turned(query), turned(key), value, allowed)
        hidden = hidden + self.merge(mixed.transpose(1, 2).flatten(2))
        return hidden + self.narrow(self.widen(self.second_norm(hidden)).relu()), memory.detach()


class Transformer(nn.Module):
    def __init__(self, weights: Weights, layers: int, heads: int, window: int) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(Block(weights, heads) for _ in range(layers))
        self.norm, self.project, self.window = _norm(weights), _dense(weights), window
        size = self.project.out_features // heads
        self.speeds = 10_000 ** -(torch.arange(0, size, 2) / size).repeat(2)

    def forward(self, inputs: Tensor, state: Any) -> tuple[Tensor, Any]:
        hidden, after = self.project(inputs), []
        state = state or [hidden[:, :0].repeat(1, 1, 2)] * len(self.blocks)
        places = torch.arange(state[0].shape[1] + hidden.shape[1])
        distance, angles = places[-hidden.shape[1] :, None] - places, places[:, None] * self.speeds
        allowed = (distance >= 0) & (distance <= self.window)
        turns = torch.stack([angles.cos(), angles.sin()])
        for block, past in zip(self.blocks, state, strict=True):
            hidden, memory = block(hidden, past, allowed, turns)
            after.append(memory[:, -self.window :])
        return self.norm(hidden), after


class LanguageModel(nn.Module):
    def __init__(self, weights: Weights, settings: dict[str, Any]) -> None:
        super().__init__()
        self.bias = nn.Parameter(next(weights))
        self.embed = nn.Embedding.from_pretrained(next(weights), freeze=False)
        self.encoder = (
            Transformer(weights, settings["layers"], settings["heads"], settings["window"])
            if settings["encoder"] == "transformer"
            else Lstm(weights)
        )
        self.project = _dense(weights, bias=False)

    def forward(self, ids: Tensor, state: Any) -> tuple[Tensor, Any]:
        hidden, state = self.encoder(self.embed(ids[:, :-1]), state)
        logits = self.project(hidden) + self.bias
        return functional.cross_entropy(logits.flatten(0, 1), ids[:, 1:].flatten()), state
