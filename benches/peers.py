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
from typing import Any, NamedTuple

import cupy
import torch
from torch.nn import functional

Tensor = Any
Timings = dict[str, float]
REPEATS = 11
# A timed run aims for this length, with at most this many calls.
RUN_MICROSECONDS = 5e3
MAX_CALLS_PER_RUN = 100
# A result with a larger error, as a share of its norm, was not computed in fp32.
MAX_ERROR = 1e-4
# The kernels of `peers.cu` run in blocks of this many threads.
BLOCK_THREADS = 256
COMPILES = "--no-compile" not in sys.argv
KERNELS = cupy.RawModule(code=Path(__file__).with_suffix(".cu").read_text())


def random(*shape: int) -> Tensor:
    """Returns values from -1 to 1."""
    return torch.rand(shape, device="cuda") * 2 - 1


def replay_microseconds(work: Callable[[], Tensor], calls: int, repeats: int, warm_up_seconds: float) -> float:
    """Returns the median time of one call, over `repeats` replays of a graph that holds `calls` of them."""
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(calls):
            work()
    warm_at = time.monotonic() + warm_up_seconds
    while time.monotonic() <= warm_at:
        graph.replay()
        torch.cuda.synchronize()
    times = []
    for _ in range(repeats):
        start = torch.cuda.Event(enable_timing=True)
        end = torch.cuda.Event(enable_timing=True)
        start.record()
        graph.replay()
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end) * 1e3 / calls)
    return float(statistics.median(times))


def timed(work: Callable[[], Tensor], expected: Tensor) -> float:
    """Checks and times `work`. `expected` holds the first elements of the result along its first axis."""
    actual = work()[: len(expected)].double()
    error = (actual - expected).norm() / expected.norm()
    # The test is written so that a NaN fails it.
    if not error < MAX_ERROR:
        raise ValueError(f"a peer is off by {error}")
    one_call = replay_microseconds(work, calls=1, repeats=1, warm_up_seconds=0)
    calls = max(1, min(MAX_CALLS_PER_RUN, int(RUN_MICROSECONDS / one_call)))
    return replay_microseconds(work, calls, REPEATS, warm_up_seconds=1)


def eager_and_compiled(name: str, work: Callable[..., Tensor], inputs: list[Tensor], expected: Tensor) -> Timings:
    """Times work that PyTorch runs as several kernels, both as it stands and through `torch.compile`."""
    timings = {name: timed(lambda: work(*inputs), expected)}
    if COMPILES:
        torch.compiler.reset()
        compiled = torch.compile(work, dynamic=False)
        timings["torch.compile"] = timed(lambda: compiled(*inputs), expected)
    return timings


def kernel_argument(argument: Tensor | int) -> Any:
    """Returns a tensor as its address, and a count as an `unsigned`."""
    if isinstance(argument, int):
        return cupy.uint32(argument)
    return cupy.uint64(argument.data_ptr())


def launch(name: str, output: Tensor, *arguments: Tensor | int) -> Tensor:
    """Runs a kernel of `peers.cu` with one thread for each element of `output`, and returns `output`."""
    values = tuple(kernel_argument(argument) for argument in arguments)
    blocks = math.ceil(output.numel() / BLOCK_THREADS)
    with cupy.cuda.Stream.from_external(torch.cuda.current_stream()):
        KERNELS.get_function(name)((blocks,), (BLOCK_THREADS,), values)
    return output


def gemv(transposed: bool) -> Timings:
    a = random(16384, 16384)
    x = random(16384)
    if transposed:
        a = a.T
    return {"cuBLAS": timed(lambda: a @ x, a[:64].double() @ x.double())}


def normal_equations(rows: int) -> Timings:
    x = random(rows, 40)
    y = random(rows)

    def work() -> Tensor:
        _ = x.T @ y
        return x.T @ x

    return {"cuBLAS": timed(work, x[:, :4].T.double() @ x.double())}


def matmul(size: int, transpose_a: bool = False, transpose_b: bool = False) -> Timings:
    a = random(size, size)
    b = random(size, size)
    if transpose_a:
        a = a.T
    if transpose_b:
        b = b.T
    return {"cuBLAS": timed(lambda: a @ b, a[:8].double() @ b.double())}


def dense() -> Timings:
    a = random(917504, 256)
    transform = random(257, 256)
    b = transform[:-1]
    bias = transform[-1]
    output = torch.empty_like(a)
    expected = a[:8].double() @ b.double() + bias
    return {
        "cuBLAS": timed(lambda: torch.addmm(bias, a, b), expected),
        "CUDA": timed(lambda: launch("dense_in_small_tiles", output, a, transform, output), expected),
    }


def conv(images: int, channels: int, filters: int, kernel: int, groups: int = 1) -> Timings:
    x = random(images, channels, 56, 56)
    bias = random(filters)
    weights = random(filters, channels // groups, kernel, kernel)

    def layer(x: Tensor, weights: Tensor, bias: Tensor) -> Tensor:
        return functional.conv2d(x, weights, bias, padding=kernel // 2, groups=groups).clamp_(0, 6)

    expected = layer(x[:1].double(), weights.double(), bias.double())
    return eager_and_compiled("PyTorch", layer, [x, weights, bias], expected)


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


def network(name: str, images: int) -> Timings:
    x = random(images, 3, 224, 224)
    logits = getattr(Network(), name)
    return eager_and_compiled("PyTorch", logits, [x], logits(x[:1].double()))


def contrast() -> Timings:
    images = random(4096, 1, 96, 96)
    window = random(1, 1, 13, 13)
    output = torch.empty_like(images)
    expected = functional.conv2d(images[:2].double(), window.double(), padding=6)
    return {
        "cuDNN": timed(lambda: functional.conv2d(images, window, padding=6), expected),
        "CUDA": timed(lambda: launch("window_average", output, images, window, output, output.numel()), expected),
    }


def lorentz(lines: int, point_count: int) -> Timings:
    def uniform(low: float, high: float) -> Tensor:
        return low + (high - low) * torch.rand(lines, device="cuda", dtype=torch.float64)

    centres = uniform(100, 2000)
    widths = uniform(0.005, 0.1)
    strengths = 10 ** uniform(-27, -18)
    points = torch.linspace(100, 2000, point_count, device="cuda", dtype=torch.float64)
    sums = torch.empty_like(points)
    distances = points[:16, None] - centres
    expected = (strengths * widths / (widths**2 + distances**2)).sum(1) / math.pi
    arguments = (centres, widths, strengths, points, sums, lines, point_count)
    return {"CUDA, f64": timed(lambda: launch("lorentz_sum", sums, *arguments), expected)}


def collatz(count: int) -> Timings:
    counts = torch.empty(count, device="cuda", dtype=torch.int32)
    expected = torch.tensor([0, 1, 7, 2, 5, 8, 16, 3, 19], device="cuda", dtype=torch.float64)
    return {"CUDA": timed(lambda: launch("collatz_steps", counts, counts, count), expected)}


def affine() -> Timings:
    y = random(1 << 28)
    return eager_and_compiled("PyTorch", lambda y: 0.5 - y / 3 - 0.25, [y], 0.25 - y[:64].double() / 3)


def take() -> Timings:
    count = 1 << 28
    values = random(count)
    indices = torch.randint(count, (count,), device="cuda", dtype=torch.int32)
    return {"PyTorch": timed(lambda: values.index_select(0, indices), values[indices[:64]].double())}


def softmax() -> Timings:
    scores = random(65_536, 1_024)
    return eager_and_compiled("PyTorch", lambda x: x.softmax(1), [scores], scores[:8].double().softmax(1))


ROWS: dict[str, Callable[[], Timings]] = {
    "conv-pointwise-1": partial(conv, images=1, channels=24, filters=144, kernel=1),
    "conv-pointwise-64": partial(conv, images=64, channels=24, filters=144, kernel=1),
    "conv-depthwise-64": partial(conv, images=64, channels=144, filters=144, kernel=3, groups=144),
    "conv-3x3-64": partial(conv, images=64, channels=64, filters=64, kernel=3),
    "mobilenet-1": partial(network, "mobilenet_v2", images=1),
    "mobilenet-64": partial(network, "mobilenet_v2", images=64),
    "resnet-1": partial(network, "resnet18", images=1),
    "resnet-64": partial(network, "resnet18", images=64),
    "gemv-n": partial(gemv, transposed=False),
    "gemv-t": partial(gemv, transposed=True),
    "normal-100k": partial(normal_equations, rows=100_000),
    "normal-10m": partial(normal_equations, rows=10_000_000),
    "matmul-nn": partial(matmul, 4096),
    "matmul-tn": partial(matmul, 4096, transpose_a=True),
    "matmul-nt": partial(matmul, 4096, transpose_b=True),
    "matmul-split": partial(matmul, 4096),
    "matmul-1000": partial(matmul, 1000),
    "matmul-4097": partial(matmul, 4097),
    "dense": dense,
    "contrast": contrast,
    "lorentz-small": partial(lorentz, lines=14_479, point_count=1_901),
    "lorentz-large": partial(lorentz, lines=100_000, point_count=1_000_000),
    "collatz-2m": partial(collatz, 2_000_000),
    "collatz-1e9": partial(collatz, 1_000_000_000),
    "affine": affine,
    "gather": take,
    "softmax": softmax,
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
