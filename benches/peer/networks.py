"""ResNet-18 and MobileNetV2, with random parameters."""

import math
from typing import NamedTuple

from torch.nn import functional

from peer.timing import Tensor, random


class Parameters(NamedTuple):
    """The parameters of one layer, with its batch norm folded in."""

    weights: Tensor
    bias: Tensor


class Stage(NamedTuple):
    """A run of MobileNetV2's blocks that have the same width. Only the first block has the stride."""

    filters: int
    blocks: int
    stride: int


MOBILENET_STAGES = [
    Stage(filters=16, blocks=1, stride=1),
    Stage(filters=24, blocks=2, stride=2),
    Stage(filters=32, blocks=3, stride=2),
    Stage(filters=64, blocks=4, stride=2),
    Stage(filters=96, blocks=3, stride=1),
    Stage(filters=160, blocks=3, stride=2),
    Stage(filters=320, blocks=1, stride=1),
]


class Network:
    """An image network with random parameters, which are made as the first run meets each layer."""

    def __init__(self) -> None:
        self.layers: dict[str, Parameters] = {}

    def parameters(self, name: str, x: Tensor, *shape: int) -> Parameters:
        """Returns the parameters of a layer whose weights have `shape`, in the precision of `x`."""
        if name not in self.layers:
            bound = math.sqrt(4 / math.prod(shape[1:]))
            self.layers[name] = Parameters(bound * random(*shape), bound * random(shape[0]))
        layer = self.layers[name]
        return Parameters(layer.weights.to(x.dtype), layer.bias.to(x.dtype))

    def conv(self, name: str, x: Tensor, filters: int, kernel: int, stride: int = 1, groups: int = 1) -> Tensor:
        layer = self.parameters(name, x, filters, x.shape[1] // groups, kernel, kernel)
        return functional.conv2d(x, layer.weights, layer.bias, stride, padding=kernel // 2, groups=groups)

    def classify(self, x: Tensor) -> Tensor:
        layer = self.parameters("classifier", x, 1000, x.shape[1])
        return functional.linear(x.mean((2, 3)), layer.weights, layer.bias)

    def resnet18(self, x: Tensor) -> Tensor:
        x = self.conv("stem", x, filters=64, kernel=7, stride=2).relu_()
        x = functional.max_pool2d(x, kernel_size=3, stride=2, padding=1)
        for block, filters in enumerate([64, 64, 128, 128, 256, 256, 512, 512]):
            stride = filters // x.shape[1]
            shortcut = x
            if stride != 1:
                shortcut = self.conv(f"{block} shortcut", x, filters, kernel=1, stride=stride)
            x = self.conv(f"{block} first", x, filters, kernel=3, stride=stride).relu_()
            x = self.conv(f"{block} second", x, filters, kernel=3).add_(shortcut).relu_()
        return self.classify(x)

    def mobilenet_block(self, name: str, x: Tensor, filters: int, stride: int) -> Tensor:
        # Only the first stage does not widen its input.
        if filters != MOBILENET_STAGES[0].filters:
            x = self.conv(f"{name} widen", x, filters=6 * x.shape[1], kernel=1).clamp_(0, 6)
        channels = x.shape[1]
        x = self.conv(f"{name} depthwise", x, channels, kernel=3, stride=stride, groups=channels).clamp_(0, 6)
        return self.conv(f"{name} narrow", x, filters, kernel=1)

    def mobilenet_v2(self, x: Tensor) -> Tensor:
        x = self.conv("stem", x, filters=32, kernel=3, stride=2).clamp_(0, 6)
        for stage in MOBILENET_STAGES:
            x = self.mobilenet_block(f"{stage.filters} 0", x, stage.filters, stage.stride)
            for block in range(1, stage.blocks):
                x = self.mobilenet_block(f"{stage.filters} {block}", x, stage.filters, stride=1).add_(x)
        x = self.conv("head", x, filters=1280, kernel=1).clamp_(0, 6)
        return self.classify(x)
