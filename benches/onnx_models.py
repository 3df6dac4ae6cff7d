"""Exports real networks to ONNX, and saves what ONNX Runtime makes of them on the CPU.

Each model gets a folder in the layout of ONNX's own tests: `model.onnx`, and a `test_data_set_N`
with the inputs and outputs of each run. The weights are seeded, so only MiniLM needs a download.
"""

import argparse
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
import torchvision
import transformers
from huggingface_hub import hf_hub_download

Inputs = dict[str, torch.Tensor]


@dataclass
class Export:
    """A network, with the inputs of some runs. The first are those that it is traced with."""

    module: torch.nn.Module
    runs: list[Inputs]
    symbolic_axes: dict[str, dict[int, str]]
    outputs: list[str]


def with_statistics(module: torch.nn.Module) -> torch.nn.Module:
    """Gives each batch norm the statistics of some images, so that no layer's output fades to 0."""
    for layer in module.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
            torch.nn.init.uniform_(layer.weight, 0.5, 1.5)
            torch.nn.init.normal_(layer.bias, std=0.2)
    with torch.no_grad():
        module.train()(torch.randn(2, 3, 224, 224))
    return module


def on_images(module: torch.nn.Module, side: int = 224) -> Export:
    runs = [{"images": torch.randn(batch, 3, side, side)} for batch in (2, 1)]
    return Export(module, runs, {"images": {0: "batch"}}, ["output"])


class UNet(torch.nn.Module):
    """Ronneberger's network, with one transposed convolution and one bilinear step on the way up."""

    def __init__(self) -> None:
        super().__init__()
        self.down = torch.nn.ModuleList([self.block(3, 32), self.block(32, 64)])
        self.bottom = self.block(64, 128)
        self.widen = torch.nn.ModuleList(
            [
                torch.nn.ConvTranspose2d(128, 64, 2, stride=2),
                torch.nn.Upsample(scale_factor=2, mode="bilinear", align_corners=True),
            ]
        )
        self.up = torch.nn.ModuleList([self.block(128, 64), self.block(96, 32)])
        self.head = torch.nn.Conv2d(32, 2, 1)

    @staticmethod
    def block(inputs: int, outputs: int) -> torch.nn.Module:
        layers: list[torch.nn.Module] = []
        for channels in (inputs, outputs):
            layers.append(torch.nn.Conv2d(channels, outputs, 3, padding=1, bias=False))
            layers += [torch.nn.BatchNorm2d(outputs), torch.nn.ReLU()]
        return torch.nn.Sequential(*layers)

    def forward(self, images: torch.Tensor) -> Any:
        maps = images
        skips = []
        for block in self.down:
            skips.append(block(maps))
            maps = torch.nn.functional.max_pool2d(skips[-1], 2)
        maps = self.bottom(maps)
        for widen, block in zip(self.widen, self.up, strict=True):
            maps = block(torch.cat([skips.pop(), widen(maps)], dim=1))
        return self.head(maps).sigmoid()


class FirstOutput(torch.nn.Module):
    """A model of transformers, with a tensor for its result."""

    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, features: torch.Tensor) -> Any:
        return self.model(features)[0]


class CachedDecoder(torch.nn.Module):
    """A language model whose key-value cache goes in and comes out as plain tensors."""

    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, *tensors: torch.Tensor) -> tuple[torch.Tensor, ...]:
        tokens, mask, positions, *past = tensors
        cache = transformers.DynamicCache()
        for layer in range(len(past) // 2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        result = self.model(input_ids=tokens, attention_mask=mask, position_ids=positions, past_key_values=cache)
        present = [part for layer in cache.layers for part in (layer.keys, layer.values)]
        return (result.logits, *present)


def vision_transformer() -> Export:
    model = torchvision.models.vit_b_16()
    # torchvision starts the last layer at 0, which would hide every error.
    torch.nn.init.normal_(model.heads.head.weight, std=0.02)
    return on_images(model)


def whisper_encoder() -> Export:
    # The default configuration is that of Whisper-tiny.
    encoder = transformers.WhisperModel(transformers.WhisperConfig()).encoder
    runs = [{"features": torch.randn(batch, 80, 3000)} for batch in (2, 1)]
    return Export(FirstOutput(encoder), runs, {"features": {0: "batch"}}, ["output"])


def distilgpt2(is_pretrained: bool = False) -> Export:
    config = transformers.GPT2Config(n_layer=6)
    if is_pretrained:
        model = transformers.GPT2LMHeadModel.from_pretrained("distilbert/distilgpt2")
    else:
        model = transformers.GPT2LMHeadModel(config)
    parts = [f"{layer}.{part}" for layer in range(config.n_layer) for part in ("key", "value")]

    def inputs(batch: int, new: int, past: int) -> Inputs:
        tensors = {
            "input_ids": torch.randint(config.vocab_size, (batch, new)),
            "attention_mask": torch.ones(batch, past + new, dtype=torch.int64),
            "position_ids": torch.arange(past, past + new).repeat(batch, 1),
        }
        for part in parts:
            tensors[f"past_key_values.{part}"] = torch.randn(batch, config.n_head, past, 64)
        return tensors

    axes = {
        "input_ids": {0: "batch", 1: "new"},
        "attention_mask": {0: "batch", 1: "total"},
        "position_ids": {0: "batch", 1: "new"},
    }
    axes |= {f"past_key_values.{part}": {0: "batch", 2: "past"} for part in parts}
    runs = [inputs(2, 3, 5), inputs(1, 7, 0), inputs(1, 1, 40)]
    return Export(CachedDecoder(model), runs, axes, ["logits"] + [f"present.{p}" for p in parts])


NETWORKS: dict[str, Callable[[], Export]] = {
    "resnet18": lambda: on_images(with_statistics(torchvision.models.resnet18())),
    "mobilenetv2": lambda: on_images(with_statistics(torchvision.models.mobilenet_v2())),
    "vit": vision_transformer,
    "unet": lambda: on_images(with_statistics(UNet()), side=96),
    "whisper": whisper_encoder,
    "distilgpt2": distilgpt2,
}


def build(name: str) -> Export:
    torch.manual_seed(0)
    export = NETWORKS[name]()
    export.module.eval()
    return export


def save_model(export: Export, path: Path, opset: int | None) -> None:
    """Exports with PyTorch's default exporter, or for a given opset with its older one."""
    example = export.runs[0]
    options: dict[str, Any] = {"input_names": list(example), "output_names": export.outputs}
    if opset is None:
        dynamic = tuple(export.symbolic_axes[name] for name in example)
        is_variadic = isinstance(export.module, CachedDecoder)
        options |= {"dynamic_shapes": (dynamic,) if is_variadic else dynamic, "verbose": False}
    else:
        options |= {"dynamo": False, "opset_version": opset, "dynamic_axes": export.symbolic_axes}
    path.parent.mkdir(parents=True, exist_ok=True)
    torch.onnx.export(export.module, tuple(example.values()), path, **options)


def save_runs(folder: Path, runs: list[Inputs]) -> None:
    session = onnxruntime.InferenceSession(folder / "model.onnx", providers=["CPUExecutionProvider"])
    for number, run in enumerate(runs):
        inputs = {entry.name: run[entry.name].numpy() for entry in session.get_inputs()}
        arrays = {"input": list(inputs.values()), "output": session.run(None, inputs)}
        data_set = folder / f"test_data_set_{number}"
        data_set.mkdir(exist_ok=True)
        for kind, values in arrays.items():
            for index, value in enumerate(values):
                tensor = onnx.numpy_helper.from_array(np.asarray(value))
                onnx.save_tensor(tensor, data_set / f"{kind}_{index}.pb")


def save_minilm(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    published = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    shutil.copyfile(published, folder / "model.onnx")
    torch.manual_seed(0)
    runs = []
    for batch, length in ((3, 17), (1, 128)):
        lengths = torch.linspace(length, length / 3, batch)[:, None]
        run = {
            "input_ids": torch.randint(1000, 30000, (batch, length)),
            "attention_mask": (torch.arange(length) < lengths).long(),
            "token_type_ids": torch.zeros(batch, length, dtype=torch.int64),
        }
        runs.append(run)
    save_runs(folder, runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("models", nargs="*", default=["minilm", *NETWORKS])
    parser.add_argument("--opset", type=int, help="use the older exporter, for this opset")
    parser.add_argument("--pretrained", action="store_true", help="download distilgpt2's weights")
    options = parser.parse_args()
    NETWORKS["distilgpt2"] = lambda: distilgpt2(options.pretrained)
    for name in options.models:
        if name == "minilm":
            save_minilm(options.folder / name)
            continue
        folder = options.folder / (name if options.opset is None else f"{name}-{options.opset}")
        export = build(name)
        save_model(export, folder / "model.onnx", options.opset)
        save_runs(folder, export.runs)


if __name__ == "__main__":
    main()
