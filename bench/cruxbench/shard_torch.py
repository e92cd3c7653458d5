# SPDX-License-Identifier: BSD-3-Clause
"""Eager PyTorch in float32 on one job of crux-shard: times it, or writes a case for Crux to repeat. It prints one JSON
object."""

import json
import statistics
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as fn

from . import shard_nets as nets
from .harness import Json
from .peer import peak_bytes

STEPS = 4
SIGMA_DATA = 0.5

NETS: dict[str, Callable[[Mapping[str, Tensor]], Any]] = {
    "unet2d-infer": lambda _: nets.UNet(2, 4, 32, 8),
    "resnet-infer": lambda _: nets.ResNet18(),
    "unet3d-train": lambda _: nets.UNet(3, 1, 16, 4),
    "vit-train": lambda data: nets.ViT(data["x"].shape[-1]),
    "attention-train": lambda _: nets.Attention(256, 4),
    "transolver-train": lambda _: nets.Transolver(),
    "dit-train": lambda data: nets.DiT(tuple(data["target"].shape)),
}


def draws_for(target: Tensor) -> dict[str, Tensor]:
    return {"sigma": torch.exp(1.2 * torch.randn(1, device=target.device) - 1.2), "noise": torch.randn_like(target)}


def denoise(net: Any, state: Tensor, target: Tensor, sigma: Tensor, noise: Tensor) -> tuple[Any, Any]:
    noisy, variance = target + sigma * noise, sigma**2 + SIGMA_DATA**2
    guess = net(noisy / variance.sqrt(), sigma.log() / 4, state)
    clean = SIGMA_DATA**2 / variance * noisy + sigma * SIGMA_DATA / variance.sqrt() * guess
    return clean, variance / (sigma * SIGMA_DATA) ** 2 * fn.mse_loss(clean, target)


def forward(net: Any, data: Mapping[str, Tensor]) -> tuple[Any, Any]:
    """The output, and the loss if there is a target."""
    if "state" in data:
        return denoise(net, **(data if "noise" in data else {**data, **draws_for(data["target"])}))
    with torch.inference_mode("target" not in data):
        output = net(*(tensor for name, tensor in data.items() if name != "target"))
    return output, fn.mse_loss(output, data["target"]) if "target" in data else None


def prepare(request: Json) -> tuple[Any, dict[str, Tensor]]:
    torch.set_num_threads(request["threads"])
    torch.manual_seed(1)
    if request["cuda"]:
        torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
        torch.backends.cudnn.benchmark = True
    device = "cuda" if request["cuda"] else "cpu"
    data = {name: torch.randn(1, *shape[1:], device=device) for name, shape in request["data"].items()}
    return NETS[request["name"]](data).to(device).train("target" in data), data


def measure(request: Json) -> Json:
    idle = peak_bytes()
    net, data = prepare(request)
    if request["channels_last"]:
        layout = torch.channels_last if data["x"].ndim == 4 else torch.channels_last_3d
        net, data["x"] = net.to(memory_format=layout), data["x"].to(memory_format=layout)
    before = peak_bytes()
    optimizer = torch.optim.AdamW(net.parameters()) if net.training else None
    idle += peak_bytes() - before  # The first optimiser imports much more of PyTorch.
    seconds = []
    for _ in range(STEPS):
        start = time.perf_counter()
        loss = forward(net, data)[1]
        if optimizer:
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
        if request["cuda"]:
            torch.cuda.synchronize()
        seconds.append(time.perf_counter() - start)
    return {
        "seconds": statistics.median(seconds[1:]),
        "peak_bytes": peak_bytes(),
        "about": {"version": str(torch.__version__).partition("+")[0], "idle_bytes": idle},
    }


def save_weights(path: Path, tensors: Mapping[str, Tensor]) -> None:
    header, body = {}, bytearray()
    for name, tensor in tensors.items():
        start = len(body)
        body += tensor.float().cpu().numpy().tobytes()
        header[name] = {"dtype": "F32", "shape": list(tensor.shape), "data_offsets": [start, len(body)]}
    text = json.dumps(header).encode()
    path.write_bytes(len(text).to_bytes(8, "little") + text + body)


def write_case(request: Json) -> Json:
    """Writes the weights, the data and the results that they give."""
    folder = Path(request["folder"])
    net, data = prepare(request)
    if "state" in data:
        data |= draws_for(data["target"])
    save_weights(folder / "weights.safetensors", net.state_dict())
    for name, tensor in data.items():
        np.save(folder / f"{name}.npy", tensor.cpu().numpy())
    output, loss = forward(net, data)
    np.save(folder / "output.npy", output.detach().cpu().numpy())
    if net.training:
        loss.backward()
        save_weights(folder / "grads.safetensors", {name: value.grad for name, value in net.named_parameters()})
    return {"data": list(data)}


if __name__ == "__main__":
    asked = json.loads(sys.argv[1])
    print(json.dumps((write_case if "folder" in asked else measure)(asked)))
