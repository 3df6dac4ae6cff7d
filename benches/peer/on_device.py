"""The peers of the shapes whose operands stay on the GPU, in each of PyTorch's precisions."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
from torch.nn import functional

from peer.shape_file import Shape
from peer.timing import PRECISIONS, Tensor, Timings, random, timed

# Up to this many rows or matrices of a product are checked.
CHECKED_ROWS = 64


class Work(NamedTuple):
    function: Callable[..., Tensor]
    inputs: list[Tensor]
    # The starts of the inputs, from which `function` gives the start of its result.
    sample: list[Tensor]


def matmul(batch: int, m: int, k: int, n: int, transpose_a: int, transpose_b: int) -> Work:
    batch_shape = [batch] if batch > 1 else []
    a = random(*batch_shape, k, m).mT if transpose_a else random(*batch_shape, m, k)
    b = random(*batch_shape, n, k).mT if transpose_b else random(*batch_shape, k, n)
    return Work(torch.matmul, [a, b], [a[:CHECKED_ROWS], b[:CHECKED_ROWS] if batch > 1 else b])


def gemv(rows: int, columns: int, transposed: int) -> Work:
    a = random(rows, columns).T if transposed else random(rows, columns)
    x = random(a.shape[1])
    return Work(torch.mv, [a, x], [a[:CHECKED_ROWS], x])


def padding(window: int, stride: int, dilation: int = 1) -> int:
    return 0 if window == stride else dilation * (window - 1) // 2


def conv(
    images: int,
    channels: int,
    height: int,
    width: int,
    filters: int,
    kernel: int,
    stride: int,
    groups: int,
    dilation: int,
) -> Work:
    def layer(x: Tensor, weights: Tensor, bias: Tensor) -> Tensor:
        y = functional.conv2d(x, weights, bias, stride, padding(kernel, stride, dilation), dilation, groups)
        return y.clamp_(0, 6)

    x = random(images, channels, height, width)
    parameters = [random(filters, channels // groups, kernel, kernel), random(filters)]
    return Work(layer, [x, *parameters], [x[:1], *parameters])


def contrast(images: int, height: int, width: int, window: int) -> Work:
    x = random(images, 1, height, width)
    weights = random(1, 1, window, window)
    return Work(partial(functional.conv2d, padding=window // 2), [x, weights], [x[:1], weights])


def max_pool(images: int, channels: int, side: int, window: int, stride: int) -> Work:
    x = random(images, channels, side, side)
    pool = partial(functional.max_pool2d, kernel_size=window, stride=stride, padding=padding(window, stride))
    return Work(pool, [x], [x[:1]])


KINDS: dict[str, Callable[..., Work]] = {
    "matmul": matmul,
    "split": matmul,
    "gemv": gemv,
    "conv": conv,
    "contrast": contrast,
    "maxpool": max_pool,
}


def converted(tensor: Tensor, precision: str) -> Tensor:
    """Keeps a transpose as it is. Images of f16 are channels-last, which suits matrix units best."""
    tensor = tensor.to(PRECISIONS[precision].dtype)
    if precision == "f16" and tensor.dim() == 4:
        return tensor.contiguous(memory_format=torch.channels_last)
    return tensor


def time_shape(shape: Shape, precisions: list[str]) -> Timings:
    work = KINDS[shape.kind](*shape.numbers)
    # The reference runs once, so cuDNN need not search for its fastest kernel.
    torch.backends.cudnn.benchmark = False
    expected = work.function(*(tensor.double() for tensor in work.sample))
    torch.backends.cudnn.benchmark = True
    timings = {}
    for precision in precisions:
        PRECISIONS[precision].select()
        inputs = [converted(tensor, precision) for tensor in work.inputs]
        timings[precision] = timed(partial(work.function, *inputs), expected, precision)
    PRECISIONS["fp32"].select()
    return timings
