# SPDX-License-Identifier: BSD-3-Clause
"""Times eager PyTorch in float32 on one job of crux-shard, and prints one JSON object."""

import json
import statistics
import sys
import time
from collections.abc import Callable, Mapping
from typing import Any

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
    "resnet-infer": lambda _: nets.resnet18(),
    "unet3d-train": lambda _: nets.UNet(3, 1, 16, 4),
    "vit-train": lambda data: nets.ViT(data["x"].shape[-1]),
    "attention-train": lambda _: nets.Attention(256, 4),
    "transolver-train": lambda _: nets.Transolver(),
    "dit-train": lambda data: nets.DiT(tuple(data["target"].shape)),
}


def denoising_loss(net: Any, state: Tensor, target: Tensor) -> Any:
    sigma = torch.exp(1.2 * torch.randn((), device=target.device) - 1.2)
    noisy, variance = target + sigma * torch.randn_like(target), sigma**2 + SIGMA_DATA**2
    guess = net(noisy / variance.sqrt(), sigma.log() / 4, state)
    clean = SIGMA_DATA**2 / variance * noisy + sigma * SIGMA_DATA / variance.sqrt() * guess
    return variance / (sigma * SIGMA_DATA) ** 2 * fn.mse_loss(clean, target)


def step_of(net: Any, data: Mapping[str, Tensor]) -> Callable[[], None]:
    inputs = [tensor for name, tensor in data.items() if name != "target"]
    net.train("target" in data)

    def infer() -> None:
        with torch.inference_mode():
            net(*inputs)

    if "target" not in data:
        return infer
    optimizer, target = torch.optim.AdamW(net.parameters()), data["target"]

    def train() -> None:
        optimizer.zero_grad()
        loss = denoising_loss(net, data["state"], target) if "state" in data else fn.mse_loss(net(*inputs), target)
        loss.backward()
        optimizer.step()

    return train


def measure(request: Json) -> Json:
    torch.set_num_threads(request["threads"])
    torch.backends.cudnn.allow_tf32 = False
    torch.manual_seed(1)
    device = "cuda" if request["cuda"] else "cpu"
    data = {name: torch.randn(1, *shape[1:], device=device) for name, shape in request["data"].items()}
    net = NETS[request["name"]](data).to(device)
    if request["channels_last"]:
        layout = torch.channels_last if data["x"].ndim == 4 else torch.channels_last_3d
        net, data["x"] = net.to(memory_format=layout), data["x"].to(memory_format=layout)
    step, seconds = step_of(net, data), []
    for _ in range(STEPS):
        start = time.perf_counter()
        step()
        if request["cuda"]:
            torch.cuda.synchronize()
        seconds.append(time.perf_counter() - start)
    return {
        "seconds": statistics.median(seconds[1:]),
        "peak_bytes": peak_bytes(),
        "parameters": sum(parameter.numel() for parameter in net.parameters()),
        "about": {"version": str(torch.__version__)},
    }


if __name__ == "__main__":
    print(json.dumps(measure(json.loads(sys.argv[1]))))
