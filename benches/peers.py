"""Times the peers of the rows of `wgsure bench` that are named as arguments, and prints JSON.

Each peer is replayed from a CUDA graph in strict fp32, and its output is checked. `--no-compile`
leaves out `torch.compile`, which takes minutes.
"""

import json
import math
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cupy
import torch
from torch.nn import functional

Tensor = Any
Timings = dict[str, float]
REPEATS = 11
COMPILES = "--no-compile" not in sys.argv
KERNELS = cupy.RawModule(code=Path(__file__).with_suffix(".cu").read_text())


def random(*shape: int) -> Tensor:
    return torch.rand(shape, device="cuda") * 2 - 1


def replay_microseconds(work: Callable[[], Tensor], calls: int, repeats: int, warm_up_seconds: float) -> float:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(calls):
            work()
    warm = time.monotonic() + warm_up_seconds
    while time.monotonic() <= warm:
        graph.replay()
        torch.cuda.synchronize()
    times = []
    for _ in range(repeats):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        graph.replay()
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end) * 1e3 / calls)
    return float(statistics.median(times))


def timed(work: Callable[[], Tensor], expected: Tensor) -> float:
    """`expected` holds the first elements of the result along its first axis."""
    error = (work()[: len(expected)].double() - expected).norm() / expected.norm()
    if not error < 1e-4:
        raise ValueError(f"a peer is off by {error}")
    calls = max(1, min(100, int(5e3 / replay_microseconds(work, 1, 1, warm_up_seconds=0))))
    return replay_microseconds(work, calls, REPEATS, warm_up_seconds=1)


def eager_and_compiled(name: str, work: Callable[..., Tensor], inputs: list[Tensor], expected: Tensor) -> Timings:
    """For work that PyTorch runs as several kernels."""
    timings = {name: timed(lambda: work(*inputs), expected)}
    if COMPILES:
        torch.compiler.reset()
        compiled = torch.compile(work, dynamic=False)
        timings["torch.compile"] = timed(lambda: compiled(*inputs), expected)
    return timings


def launch(name: str, output: Tensor, *arguments: Any) -> Tensor:
    values = tuple(cupy.uint64(a.data_ptr()) if torch.is_tensor(a) else cupy.uint32(a) for a in arguments)
    with cupy.cuda.Stream.from_external(torch.cuda.current_stream()):
        KERNELS.get_function(name)((math.ceil(output.numel() / 256),), (256,), values)
    return output


def gemv(transposed: bool) -> Timings:
    a, x = random(16384, 16384), random(16384)
    a = a.T if transposed else a
    return {"cuBLAS": timed(lambda: a @ x, a[:64].double() @ x.double())}


def normal_equations(rows: int) -> Timings:
    x, y = random(rows, 40), random(rows)

    def work() -> Tensor:
        _ = x.T @ y
        return x.T @ x

    return {"cuBLAS": timed(work, x[:, :4].T.double() @ x.double())}


def matmul(size: int, transpose_a: bool = False, transpose_b: bool = False) -> Timings:
    a, b = random(size, size), random(size, size)
    a, b = a.T if transpose_a else a, b.T if transpose_b else b
    return {"cuBLAS": timed(lambda: a @ b, a[:8].double() @ b.double())}


def dense() -> Timings:
    a, transform = random(917504, 256), random(257, 256)
    b, bias, output = transform[:-1], transform[-1], torch.empty_like(a)
    expected = a[:8].double() @ b.double() + bias
    return {
        "cuBLAS": timed(lambda: torch.addmm(bias, a, b), expected),
        "CUDA": timed(lambda: launch("dense_in_small_tiles", output, a, transform, output), expected),
    }


def conv(images: int, channels: int, filters: int, kernel: int, groups: int = 1) -> Timings:
    x, bias = random(images, channels, 56, 56), random(filters)
    weights = random(filters, channels // groups, kernel, kernel)

    def layer(x: Tensor, weights: Tensor, bias: Tensor) -> Tensor:
        return functional.conv2d(x, weights, bias, padding=kernel // 2, groups=groups).clamp_(0, 6)

    expected = layer(x[:1].double(), weights.double(), bias.double())
    return eager_and_compiled("PyTorch", layer, [x, weights, bias], expected)


class Network:
    """Random weights with their batch norm folded in, made as the first run meets each layer."""

    def __init__(self) -> None:
        self.weights: dict[str, tuple[Tensor, Tensor]] = {}

    def parameters(self, name: str, x: Tensor, *shape: int) -> tuple[Tensor, Tensor]:
        if name not in self.weights:
            bound = math.sqrt(4 / math.prod(shape[1:]))
            self.weights[name] = bound * random(*shape), bound * random(shape[0])
        weights, bias = self.weights[name]
        return weights.to(x.dtype), bias.to(x.dtype)

    def conv(self, name: str, x: Tensor, filters: int, kernel: int, stride: int = 1, groups: int = 1) -> Tensor:
        weights, bias = self.parameters(name, x, filters, x.shape[1] // groups, kernel, kernel)
        return functional.conv2d(x, weights, bias, stride, kernel // 2, groups=groups)

    def classify(self, x: Tensor) -> Tensor:
        return functional.linear(x.mean((2, 3)), *self.parameters("classifier", x, 1000, x.shape[1]))

    def resnet18(self, x: Tensor) -> Tensor:
        x = functional.max_pool2d(self.conv("stem", x, 64, 7, 2).relu_(), 3, 2, 1)
        for block, filters in enumerate([64, 64, 128, 128, 256, 256, 512, 512]):
            stride = filters // x.shape[1]
            shortcut = x if stride == 1 else self.conv(f"{block} shortcut", x, filters, 1, stride)
            x = self.conv(f"{block} first", x, filters, 3, stride).relu_()
            x = self.conv(f"{block} second", x, filters, 3).add_(shortcut).relu_()
        return self.classify(x)

    def mobilenet_v2(self, x: Tensor) -> Tensor:
        x = self.conv("stem", x, 32, 3, 2).clamp_(0, 6)
        stages = [(16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]
        for filters, blocks, stride in stages:
            for block in range(blocks):
                name = f"{filters} {block}"
                y = x if filters == 16 else self.conv(f"{name} widen", x, 6 * x.shape[1], 1).clamp_(0, 6)
                y = self.conv(f"{name} depthwise", y, y.shape[1], 3, 1 if block else stride, y.shape[1]).clamp_(0, 6)
                y = self.conv(f"{name} narrow", y, filters, 1)
                x = y.add_(x) if block else y
        return self.classify(self.conv("head", x, 1280, 1).clamp_(0, 6))


def network(name: str, images: int) -> Timings:
    x, logits = random(images, 3, 224, 224), getattr(Network(), name)
    return eager_and_compiled("PyTorch", logits, [x], logits(x[:1].double()))


def contrast() -> Timings:
    images, window = random(4096, 1, 96, 96), random(1, 1, 13, 13)
    output = torch.empty_like(images)
    expected = functional.conv2d(images[:2].double(), window.double(), padding=6)
    return {
        "cuDNN": timed(lambda: functional.conv2d(images, window, padding=6), expected),
        "CUDA": timed(lambda: launch("window_average", output, images, window, output, output.numel()), expected),
    }


def lorentz(lines: int, count: int) -> Timings:
    def uniform(low: float, high: float) -> Tensor:
        return low + (high - low) * torch.rand(lines, device="cuda", dtype=torch.float64)

    centres, widths, strengths = uniform(100, 2000), uniform(0.005, 0.1), 10 ** uniform(-27, -18)
    points = torch.linspace(100, 2000, count, device="cuda", dtype=torch.float64)
    sums = torch.empty_like(points)
    expected = (strengths * widths / (widths**2 + (points[:16, None] - centres) ** 2)).sum(1) / math.pi
    arguments = (centres, widths, strengths, points, sums, lines, count)
    return {"CUDA, f64": timed(lambda: launch("lorentz_sum", sums, *arguments), expected)}


def collatz(count: int) -> Timings:
    counts = torch.empty(count, device="cuda", dtype=torch.int32)
    expected = torch.tensor([0, 1, 7, 2, 5, 8, 16, 3, 19], device="cuda", dtype=torch.float64)
    return {"CUDA": timed(lambda: launch("collatz_steps", counts, counts, count), expected)}


def affine() -> Timings:
    y = random(1 << 28)
    return eager_and_compiled("PyTorch", lambda y: 0.5 - y / 3 - 0.25, [y], 0.25 - y[:64].double() / 3)


def gather() -> Timings:
    values, indices = random(1 << 28), torch.randint(1 << 28, (1 << 28,), device="cuda", dtype=torch.int32)
    return {"PyTorch": timed(lambda: values.index_select(0, indices), values[indices[:64]].double())}


ROWS: dict[str, Callable[[], Timings]] = {
    "conv-pointwise-1": partial(conv, 1, 24, 144, 1),
    "conv-pointwise-64": partial(conv, 64, 24, 144, 1),
    "conv-depthwise-64": partial(conv, 64, 144, 144, 3, 144),
    "conv-3x3-64": partial(conv, 64, 64, 64, 3),
    "mobilenet-1": partial(network, "mobilenet_v2", 1),
    "mobilenet-64": partial(network, "mobilenet_v2", 64),
    "resnet-1": partial(network, "resnet18", 1),
    "resnet-64": partial(network, "resnet18", 64),
    "gemv-n": partial(gemv, False),
    "gemv-t": partial(gemv, True),
    "normal-100k": partial(normal_equations, 100_000),
    "normal-10m": partial(normal_equations, 10_000_000),
    "matmul-nn": partial(matmul, 4096),
    "matmul-tn": partial(matmul, 4096, transpose_a=True),
    "matmul-nt": partial(matmul, 4096, transpose_b=True),
    "matmul-split": partial(matmul, 4096),
    "matmul-1000": partial(matmul, 1000),
    "matmul-4097": partial(matmul, 4097),
    "dense": dense,
    "contrast": contrast,
    "lorentz-small": partial(lorentz, 14_479, 1_901),
    "lorentz-large": partial(lorentz, 100_000, 1_000_000),
    "collatz-2m": partial(collatz, 2_000_000),
    "collatz-1e9": partial(collatz, 1_000_000_000),
    "affine": affine,
    "gather": gather,
}


def main() -> None:
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    rows = {name: ROWS[name]() for name in sys.argv[1:] if name in ROWS}
    versions = f"PyTorch {torch.__version__}, CUDA {torch.version.cuda}, cuDNN {torch.backends.cudnn.version()}"
    json.dump({"device": f"{torch.cuda.get_device_name()} ({versions})", "rows": rows}, sys.stdout)


if __name__ == "__main__":
    main()
