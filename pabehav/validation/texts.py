"""Judges what cannot be run here by its statements. Comments, spacing and line ends do not count."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from os.path import commonprefix
from pathlib import Path, PurePosixPath

import numpy as np

from pabehav.exports.dialects import DIALECTS, PORTABLE
from pabehav.exports.manifest import File
from pabehav.exports.netlists import LITERAL
from pabehav.exports.statements import COMMENTS, coefficients, statements, syntax
from pabehav.simulators.programs import SPICE_SIMULATOR

NAMED_FILE = re.compile(r'(?:"/?|\.include |ModelFile )([\w./]+\.(?:mdf|dscr|p2d|s2d|s2p|va|net|ael|lib))\b')
KIT_SEARCH_PATH = ("ads", "ads/circuit/data", "ads/veriloga")
RUN_DIALECT = SPICE_SIMULATOR.circuit_kind  # the others are compared with it


def problems(folder: Path, name: str, file: File) -> Iterator[str]:
    """Against what the manifest records of this file."""
    path = folder / name
    if not path.is_file():
        yield f"{name} is missing."
        return
    if file.statements:
        found = statements(path)
        if syntax(path) in (*COMMENTS, ".asy"):
            yield from _first_difference(name, found, file.statements, "as written")
            yield from _missing_files(folder, name, found)
        else:  # with no syntax to go by, any added line may be a comment
            remaining = iter(found)
            if lost := next((line for line in file.statements if line not in remaining), None):
                yield f"{name} has lost the line {lost[:100]!a}."
    if file.coefficients is not None:
        written = file.coefficients
        counts = (
            np.searchsorted(values, written * (1 + 1e-7), "right") - np.searchsorted(values, written * (1 - 1e-7))
            for values in (coefficients(path), written)
        )
        if (lost_values := written[np.less(*counts)]).size:
            yield f"{name} has lost {len(lost_values)} of its coefficients, such as {lost_values[-1]:.9g}."


def dialect_problems(path: Path, dialect: str) -> Iterator[str]:
    """The dialect's rules, and element for element the circuit that was run."""
    own = [statement.lower() for statement in statements(path)]
    for pattern, what in (PORTABLE | DIALECTS[dialect].forbidden).items():
        if broken := next((statement for statement in own if re.search(pattern, statement)), None):
            yield f"{path.name} uses {what}: {broken[:100]!a}."
    twin = path.with_name(path.name.replace(f".{dialect}.", f".{RUN_DIALECT}."))
    if dialect != RUN_DIALECT and twin.is_file():
        neutral = _neutral(own, dialect), _neutral(statements(twin), RUN_DIALECT)
        yield from _first_difference(path.name, *neutral, f"as in {twin.name}")


def _neutral(lines: Sequence[str], dialect: str) -> list[str]:
    own, neutral = DIALECTS[dialect], []
    for line in map(str.lower, lines):
        if not (own.leak and re.fullmatch(rf"rleak_\S+ \S+ \S+ {own.leak}", line)):
            line = re.sub(rf"\b{own.temperature}\b", "temp", line)
            line = re.sub(r"=.*", lambda expression: re.sub("[ {}]", "", expression[0]), line)
            neutral.append(LITERAL.sub(lambda number: f"{float(number[0]):.12g}", line))
    return neutral


def _first_difference(name: str, found: Sequence[str], wanted: Sequence[str], origin: str) -> Iterator[str]:
    for pair in zip_longest(found, wanted, fillvalue=""):
        if pair[0] != pair[1]:
            start = max(len(commonprefix(pair)) - 40, 0)  # noqa: RUF071 (these are not paths)
            own, other = (ascii(line[start : start + 90]) if line else "nothing more" for line in pair)
            yield f"{name} has {own}, and should have {other}, {origin}."
            return


def _missing_files(folder: Path, name: str, lines: Sequence[str]) -> Iterator[str]:
    if name.startswith("custom/"):
        return
    places = [str(PurePosixPath(name).parent), *KIT_SEARCH_PATH]
    for named in dict.fromkeys(NAMED_FILE.findall("\n".join(lines))):
        if not any((folder / place / named).is_file() for place in places):
            yield f"{name} names {named}, which is not there."
