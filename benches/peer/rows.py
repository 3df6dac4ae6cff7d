"""The peers of the built-in rows of `wgsure bench`, in strict fp32."""

import math
import sys
from collections.abc import Callable
from functools import partial

import torch
from torch.nn import functional

from peer.cuda import launch
from peer.networks import Network
from peer.timing import Tensor, Timings, random, timed

COMPILES = "--no-compile" not in sys.argv


def eager_and_compiled(name: str, work: Callable[..., Tensor], inputs: list[Tensor], expected: Tensor) -> Timings:
    """Times work that PyTorch runs as several kernels, both as it stands and through `torch.compile`."""
    timings = {name: timed(lambda: work(*inputs), expected)}
    if COMPILES:
        torch.compiler.reset()
        compiled = torch.compile(work, dynamic=False)
        timings["torch.compile"] = timed(lambda: compiled(*inputs), expected)
    return timings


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


def softmax(rows: int, length: int) -> Timings:
    scores = random(rows, length)
    return eager_and_compiled("PyTorch", lambda x: x.softmax(1), [scores], scores[:8].double().softmax(1))


def chain() -> Timings:
    def steps(a: Tensor, b: Tensor) -> Tensor:
        return functional.gelu(a * b + 1) * 0.5 - a

    a = random(1 << 28)
    b = random(1 << 28)
    return eager_and_compiled("PyTorch", steps, [a, b], steps(a[:64].double(), b[:64].double()))


def of_one_tensor(work: Callable[[Tensor], Tensor], *shape: int) -> Timings:
    """Times one of PyTorch's own kernels, and checks it against the same in f64."""
    x = random(*shape)
    return {"PyTorch": timed(lambda: work(x), work(x.double())[:8].clone())}


def layer_norm() -> Timings:
    inputs = [random(16_384, 4_096), random(4_096), random(4_096)]

    def work(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        return functional.layer_norm(x, [4_096], weight, bias)

    return {"PyTorch": timed(lambda: work(*inputs), work(*(tensor.double() for tensor in inputs))[:8])}


def sort() -> Timings:
    keys = torch.randint(-(1 << 31), 1 << 31, (1 << 26,), device="cuda", dtype=torch.int32)
    return {"PyTorch": timed(lambda: keys.sort(stable=True).values, keys.topk(8, largest=False).values.double())}


def fft(rows: int, length: int, axes: list[int]) -> Timings:
    def work(x: Tensor) -> Tensor:
        return torch.view_as_real(torch.fft.fftn(torch.view_as_complex(x), dim=axes))

    return of_one_tensor(work, rows, length, 2)


def attention() -> Timings:
    inputs = [random(8, 12, 1_024, 64) for _ in range(3)]
    expected = functional.scaled_dot_product_attention(*(tensor[:1].double() for tensor in inputs))
    return {"PyTorch": timed(lambda: functional.scaled_dot_product_attention(*inputs), expected)}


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
    "softmax": partial(softmax, 65_536, 1_024),
    "softmax-4096": partial(softmax, 16_384, 4_096),
    "chain": chain,
    "transpose": partial(of_one_tensor, lambda x: x.T.contiguous(), 16_384, 4_096),
    "sum": partial(of_one_tensor, lambda x: x.sum(0, keepdim=True), 1 << 26),
    "cumsum": partial(of_one_tensor, lambda x: x.cumsum(0), 1 << 26),
    "layer-norm": layer_norm,
    "attention": attention,
    "sort": sort,
    "fft-4096": partial(fft, 4_096, 4_096, [1]),
    "fft-1000": partial(fft, 65_536, 1_000, [1]),
    "fft-2d": partial(fft, 4_096, 4_096, [0, 1]),
}
