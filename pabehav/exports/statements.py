"""What a text file says once its comments, spacing and line ends are set aside."""

import re
from pathlib import Path, PurePath

import numpy as np

from pabehav.dataset import Array

_SLASHES = r"//.*|/\*[\s\S]*?\*/"
_SPICE = r"^[ \t]*\*.*|;.*|[ \t]\$[ \t].*"
COMMENTS = {
    ".va": _SLASHES,
    ".ael": _SLASHES,
    ".lib": _SPICE,
    ".cir": _SPICE,
    ".net": r";.*",
    ".dscr": r"!.*",
    ".defs": r"#.*",
    ".cfg": r"#.*",
    ".py": r"#.*",
    ".oalib": r"<!--[\s\S]*?-->",
}
_FITTED_NUMBER = re.compile(r"(?<![\w.])\d+\.\d{6,}(?:[eE][-+]?\d+)?")


def syntax(path: PurePath) -> str:
    return "." + path.name.rpartition(".")[2]


def statements(path: Path) -> tuple[str, ...]:
    """One entry a statement, continuation lines joined. A file of unknown syntax is taken line by line."""
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if comment := COMMENTS.get(syntax(path)):
        text = re.sub(comment, "", text, flags=re.MULTILINE)
        text = re.sub(r"\n\s*\+" if comment == _SPICE else r"\\[ \t]*\n", " ", text)
    return tuple(" ".join(line.split()) for line in text.split("\n") if line.strip())


def coefficients(path: Path) -> Array:
    """The sizes of a netlist's fitted numbers, ascending. A weak one can change without a simulation showing it."""
    return np.sort(np.array(_FITTED_NUMBER.findall("\n".join(statements(path))), dtype=float))
