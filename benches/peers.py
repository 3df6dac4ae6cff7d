"""Times the peers of rows of `wgsure bench`, checks their outputs, and prints JSON."""

import argparse
import json
import sys
from pathlib import Path

import torch

from peer import from_host, on_device, shape_file
from peer.timing import PRECISIONS, Timings


def time_built_in_rows(ids: list[str]) -> dict[str, Timings]:
    # Only these rows need CuPy.
    from peer.rows import ROWS

    return {name: ROWS[name]() for name in ids if name in ROWS}


def time_shapes(shapes: list[shape_file.Shape], precisions: list[str]) -> dict[str, Timings]:
    rows = {}
    for shape in shapes:
        if shape.id in rows:
            continue
        try:
            if shape.kind in on_device.KINDS:
                rows[shape.id] = on_device.time_shape(shape, precisions)
            elif shape.kind in from_host.KINDS:
                rows[shape.id] = from_host.KINDS[shape.kind](*shape.numbers)
            else:
                continue
        except torch.OutOfMemoryError:
            print(f"note: {shape.id} is left out: the GPU has no memory for it", file=sys.stderr)
            continue
        times = ", ".join(f"{name} {time:.1f}" for name, time in rows[shape.id].items())
        print(f"{shape.id}: {times} µs", file=sys.stderr)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help="ids of built-in rows; with --shapes, the starts of the wanted lines")
    parser.add_argument("--shapes", type=Path, metavar="FILE", help="time this file, as `wgsure bench --shapes` does")
    parser.add_argument("--precision", action="append", choices=PRECISIONS, help="for --shapes [default: all]")
    parser.add_argument("--no-compile", action="store_true", help="leave out torch.compile, which takes minutes")
    options = parser.parse_intermixed_args()

    PRECISIONS["fp32"].select()
    torch.backends.cudnn.benchmark = True
    if options.shapes:
        try:
            shapes = shape_file.read(options.shapes, options.rows)
        except (OSError, ValueError) as error:
            parser.exit(2, f"error: {options.shapes}: {error}\n")
        rows = time_shapes(shapes, options.precision or list(PRECISIONS))
    else:
        rows = time_built_in_rows(options.rows)
    versions = f"PyTorch {torch.__version__}, CUDA {torch.version.cuda}, cuDNN {torch.backends.cudnn.version()}"
    json.dump({"device": f"{torch.cuda.get_device_name()} ({versions})", "rows": rows}, sys.stdout)


if __name__ == "__main__":
    main()
