"""Reads a file of shapes. The first lines of `shapes.txt` give the format."""

from pathlib import Path
from typing import NamedTuple

# The first word of each kind of line, and the names of the numbers that follow it.
KINDS = {
    "matmul": "batch m k n transpose_a transpose_b",
    "split": "batch m k n transpose_a transpose_b",
    "gemv": "rows columns transposed",
    "conv": "images channels height width filters kernel stride groups dilation",
    "contrast": "images height width window",
    "maxpool": "images channels side window stride",
    "solve": "unknowns",
    "lstsq": "rows columns",
    "voigt": "lines points",
    "layers": "lines points layers",
    "roundtrip": "elements",
}


class Shape(NamedTuple):
    kind: str
    numbers: list[int]

    @property
    def id(self) -> str:
        return " ".join([self.kind, *map(str, self.numbers)])


def parse_number(name: str, word: str) -> int:
    if name.startswith("transpose"):
        if word not in ("0", "1"):
            raise ValueError(f"`{name}` must be 0 or 1, not `{word}`")
    elif not word.isdecimal() or int(word) == 0:
        raise ValueError(f"`{name}` must be a whole number above 0, not `{word}`")
    return int(word)


def parse_words(kind: str, *words: str) -> Shape:
    if kind not in KINDS:
        raise ValueError(f"`{kind}` is no kind of shape; the kinds are {', '.join(KINDS)}")
    if words[-1:] == ("apart",):
        words = words[:-1]
    names = KINDS[kind].split()
    if len(words) != len(names):
        raise ValueError(f"write `{kind} {KINDS[kind]}`, with a number for each name; this has {len(words)}")
    return Shape(kind, [parse_number(name, word) for name, word in zip(names, words, strict=True)])


def read(file: Path, prefixes: list[str]) -> list[Shape]:
    """Returns the shapes whose ids start with one of `prefixes`, or all of them if there is no prefix."""
    shapes = []
    for number, line in enumerate(file.read_text(encoding="utf-8-sig").splitlines(), start=1):
        if words := line.partition("#")[0].split():
            try:
                shapes.append(parse_words(*words))
            except ValueError as error:
                raise ValueError(f"line {number}: {error}") from None
    return [shape for shape in shapes if shape.id.startswith(tuple(prefixes) or "")]
