"""Reads the subcircuits of an ADS netlist. Their expressions stay text until a part needs them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from pabehav.errors import InputError
from pabehav.readers.input_file import InputFile
from pabehav.validation.ads_expressions import Names, NetlistError, Value, evaluate

SIMULATOR_VARIABLES = ("temp", "tempkelvin", "freq")
_SETTING = re.compile(r'\s([A-Za-z_]\w*(?:\[[\d,]+\])?)\s*=(?!=)(?=(?:[^"]*"[^"]*")*[^"]*$)')  # not within quotes


@dataclass(frozen=True)
class Statement:
    file: InputFile
    line: int
    text: str

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Gives this statement's file and line to a fault that is found while it is worked through."""
        try:
            yield
        except NetlistError as error:
            raise self.file.error(f"{error}.", self.line) from None

    def value(self, names: Names) -> Value:
        with self.blamed():
            return evaluate(self.text, names)


@dataclass(frozen=True)
class Instance:
    """Kind:label nodes setting=expression ..."""

    statement: Statement
    kind: str
    nodes: list[str]
    settings: dict[str, str]


@dataclass
class Subcircuit:
    pins: list[str] = field(default_factory=list)
    parameters: set[str] = field(default_factory=set)
    equations: dict[str, Statement] = field(default_factory=dict)  # right-hand sides, parameters' defaults included
    instances: dict[str, Instance] = field(default_factory=dict)  # by label
    unknown: list[Statement] = field(default_factory=list)  # which matter only if this subcircuit is placed


@dataclass
class Netlist:
    top: Subcircuit = field(default_factory=Subcircuit)
    subcircuits: dict[str, Subcircuit] = field(default_factory=dict)
    library_parts: set[tuple[str, str]] = field(default_factory=set)  # of #uselib "library" , "part"
    modules: set[str] = field(default_factory=set)  # the files of #load "veriloga", "file"


def read_netlist(path: Path, name: str) -> Netlist:
    if not path.is_file():
        raise InputError(f"{name} is missing.")
    netlist, file = Netlist(), InputFile(path, name)
    current, current_name = netlist.top, ""
    for statement in _preprocessed(file):
        text = statement.text
        with statement.blamed():
            if found := re.fullmatch(r'#uselib\s+"(\w+)"\s*,\s*"(\w+)"', text):
                netlist.library_parts.add((found[1], found[2]))
            elif found := re.fullmatch(r'#load\s+"veriloga"\s*,\s*"(.+)"', text):
                netlist.modules.add(found[1])
            elif found := re.fullmatch(r"define\s+(\w+)\s*\((.*)\)", text):
                if current_name or found[1] in netlist.subcircuits:
                    raise NetlistError(f"{found[1]} is defined twice, or before the end of another subcircuit")
                current, current_name = Subcircuit(found[2].split()), found[1]
                netlist.subcircuits[current_name] = current
            elif current_name and text.split() in (["end"], ["end", current_name]):
                current, current_name = netlist.top, ""
            else:
                _add(current, statement)
    if current_name:
        raise InputError(f"{name} lacks the line 'end {current_name}'.")
    # A part or an Options line at the top level would act on the user's whole design.
    refuse([*netlist.top.unknown, *(instance.statement for instance in netlist.top.instances.values())])
    return netlist


def refuse(statements: list[Statement]) -> None:
    for statement in statements:
        raise statement.file.error(
            f"pabehav cannot work through {statement.text[:60]!a}. Move it to a netlist of your own.", statement.line
        )


def _add(subcircuit: Subcircuit, statement: Statement) -> None:
    head, *pieces = _SETTING.split(statement.text)
    settings = dict(zip(pieces[::2], pieces[1::2], strict=True))
    equations = {}
    if 2 * len(settings) < len(pieces):
        raise NetlistError("a setting is given twice")
    if head.strip() == "parameters":
        subcircuit.parameters.update(settings)
        equations = settings
    elif found := re.fullmatch(r"(\w+)\s*=(.*)", statement.text):
        equations = {found[1]: found[2]}
    elif found := re.fullmatch(r"(\w+):\s*(\w+)([\w\s]*)", head):
        if found[2] in subcircuit.instances:
            raise NetlistError(f"two parts are called {found[2]}")
        subcircuit.instances[found[2]] = Instance(statement, found[1], found[3].split(), settings)
    else:
        subcircuit.unknown.append(statement)
    for name, expression in equations.items():
        if name in subcircuit.equations or name in SIMULATOR_VARIABLES:
            raise NetlistError(f"{name} is defined already")
        subcircuit.equations[name] = Statement(statement.file, statement.line, expression)


def _preprocessed(file: InputFile) -> Iterator[Statement]:
    """What is left once #define, #ifdef and #ifndef are followed, as when a schematic includes the file."""
    defined: set[str] = set()
    conditions: list[bool] = []
    for statement in _statements(file):
        directive, *arguments = statement.text.split()
        if directive in ("#ifdef", "#ifndef") and len(arguments) == 1:
            conditions.append((arguments[0] in defined) == (directive == "#ifdef"))
        elif directive == "#else" and conditions:
            conditions[-1] = not conditions[-1]
        elif directive == "#endif" and conditions:
            conditions.pop()
        elif all(conditions) and directive == "#define" and len(arguments) == 1:
            defined.add(arguments[0])
        elif all(conditions):
            yield statement
    if conditions:
        raise file.error("an #endif is missing. Is the file cut short?")


def _statements(file: InputFile) -> Iterator[Statement]:
    """Without comments, and with each line that ends in a backslash joined to the next."""
    first, text = 0, ""
    for number, line in enumerate([*file.read_lines(), ""], 1):
        first = first if text else number
        text += line.partition(";")[0].strip()
        if text.endswith("\\"):
            text = text[:-1] + " "
        elif text:
            yield Statement(file, first, text.strip())
            text = ""
