"""The peers of the shapes that start and end on the host, transfers included. `radis_peer.py` has the spectra's."""

import math
from collections.abc import Callable

import numpy
import torch

from peer.timing import PRECISIONS, Tensor, Timings, random, require_close, timed_on_host


def solve(unknowns: int) -> Timings:
    """The matrix has a heavy antidiagonal, so it is well conditioned and still needs pivoting."""
    antidiagonal = torch.eye(unknowns, device="cuda").flip(0)
    a = (random(unknowns, unknowns) + 2 * math.sqrt(unknowns) * antidiagonal).cpu()
    b = random(unknowns).cpu()

    def check(x: Tensor) -> None:
        product = a.cuda().double() @ torch.as_tensor(x).cuda().double()
        require_close(product, b.cuda().double(), PRECISIONS["fp32"].max_error)

    return {
        "fp32": timed_on_host(lambda: torch.linalg.solve(a.cuda(), b.cuda()).cpu(), check),
        "NumPy": timed_on_host(lambda: numpy.linalg.solve(a.numpy(), b.numpy()), check),
    }


def lstsq(rows: int, columns: int) -> Timings:
    """The response is the first column, plus noise."""
    x_on_gpu = random(rows, columns).double()
    y_on_gpu = x_on_gpu[:, :1] + random(rows, 1)
    x = x_on_gpu.cpu()
    y = y_on_gpu.cpu()

    def check(coefficients: Tensor) -> None:
        require_close(x_on_gpu.T @ (x_on_gpu @ coefficients.cuda()), x_on_gpu.T @ y_on_gpu, 1e-11)

    return {"f64": timed_on_host(lambda: torch.linalg.lstsq(x.cuda(), y.cuda()).solution.cpu(), check)}


def round_trip(elements: int) -> Timings:
    values = random(elements).cpu()

    def check(copy: Tensor) -> None:
        if not torch.equal(copy, values):
            raise ValueError("a peer's values came back changed")

    return {"fp32": timed_on_host(lambda: values.cuda().cpu(), check)}


KINDS: dict[str, Callable[..., Timings]] = {"solve": solve, "lstsq": lstsq, "roundtrip": round_trip}
