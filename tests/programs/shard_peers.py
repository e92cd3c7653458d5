# SPDX-License-Identifier: BSD-3-Clause
"""The classes that the installed models of crux-shard stand for: shard_peers.py FOLDER...

Each folder is named for a network. For each array in its inputs/, this writes the class's output, in evaluation mode,
to expected/. It uses trained/weights.safetensors, loaded strictly, if the folder has that. Otherwise it provides
weights.safetensors: the published file, or random values. The status is 77 if a package or a download is missing.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

MISSING = 77

try:
    import numpy as np
    import torch
    from safetensors.torch import load_file, save_file
except ImportError as error:
    print(error, file=sys.stderr)
    sys.exit(MISSING)

Forward = Callable[[Any], Any]
Peer = tuple[Any, Forward, str | None]  # The module, how to call it on the model file's input, its published weights.


def download(repository: str, name: str = "model.safetensors") -> str:
    from huggingface_hub import hf_hub_download

    try:
        return str(hf_hub_download(repository, name))
    except OSError as error:
        raise ImportError(f"cannot download {repository}: {error}") from error


def resnet18() -> Peer:
    for gone in ("interface", "script"):  # PyTorch 2.16 lacks them, and older timms decorate with them.
        vars(torch.jit).setdefault(gone, lambda decorated: decorated)
    import timm

    net = timm.create_model("resnet18")
    mean, deviation = (torch.tensor(v).view(3, 1, 1) for v in ([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]))
    return net, lambda x: net((x / 255 - mean) / deviation), download("timm/resnet18.a1_in1k")


def vit() -> Peer:
    from transformers import ViTForImageClassification

    repository = "google/vit-base-patch16-224"
    weights = download(repository)
    net = ViTForImageClassification.from_pretrained(repository)
    return net, lambda x: net(x / 127.5 - 1, interpolate_pos_encoding=True).logits, weights


def monai_unet(dimensions: int, units: int, norm: str) -> Peer:
    if not hasattr(torch.jit, "interface"):  # PyTorch has dropped it, and MONAI 1.6 marks another network with it.
        torch.jit.interface = lambda declared: declared
    from monai.networks.nets import UNet

    net = UNet(dimensions, 2, 3, channels=(4, 6, 8, 10, 12), strides=(2, 2, 2, 2), num_res_units=units, norm=norm)
    return net, net, None


def nnunet() -> Peer:
    from dynamic_network_architectures.architectures.unet import PlainConvUNet

    net = PlainConvUNet(
        input_channels=2,
        n_stages=6,
        features_per_stage=[4, 6, 8, 10, 12, 12],
        conv_op=torch.nn.Conv3d,
        kernel_sizes=[[1, 3, 3], *[[3, 3, 3]] * 5],
        strides=[[1, 1, 1], [1, 2, 2], [2, 2, 2], [2, 2, 2], [1, 2, 2], [1, 2, 2]],
        n_conv_per_stage=2,
        num_classes=3,
        n_conv_per_stage_decoder=2,
        conv_bias=True,
        norm_op=torch.nn.InstanceNorm3d,
        norm_op_kwargs={"eps": 1e-5, "affine": True},
        nonlin=torch.nn.LeakyReLU,
        nonlin_kwargs={"inplace": True},
    )
    return net, net, None


PEERS: dict[str, Callable[[], Peer]] = {
    "resnet18": resnet18,
    "vit-hf": vit,
    "monai-unet": lambda: monai_unet(3, 0, "instance"),
    "monai-resunet": lambda: monai_unet(2, 2, "batch"),
    "nnunet": nnunet,
}


def provide_weights(net: Any, published: str | None, path: Path) -> None:
    if published:
        path.symlink_to(published)
        if "timm" in type(net).__module__:
            net.load_state_dict(load_file(published), strict=True)
        return
    for values in net.state_dict().values():
        if values.is_floating_point() and values.dim() == 1:  # Away from 0 and 1, so that each of them counts.
            values.add_(0.2 * torch.rand_like(values))
    save_file({name: values.clone() for name, values in net.state_dict().items()}, path)


def evaluate(folder: Path) -> None:
    torch.manual_seed(0)
    net, forward, published = PEERS[folder.name]()
    trained = folder / "trained/weights.safetensors"
    if trained.exists():
        net.load_state_dict(load_file(trained), strict=True)
    else:
        provide_weights(net, published, folder / "weights.safetensors")
    net.double().eval()
    (folder / "expected").mkdir(exist_ok=True)
    for path in (folder / "inputs").iterdir():
        np.save(folder / "expected" / path.name, forward(torch.from_numpy(np.load(path)).double()).numpy())


if __name__ == "__main__":
    try:
        with torch.no_grad():
            for argument in sys.argv[1:]:
                evaluate(Path(argument))
    except ImportError as error:
        print(error, file=sys.stderr)
        sys.exit(MISSING)
