"""What to export, and the checks that can be made before any work is done."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pabehav.errors import InputError
from pabehav.metrics import KELVIN_AT_0C

FORMATS = ("touchstone", "veriloga", "spice", "ads")
MAX_TEMPS = 200
MAX_PINS = 20
MAX_BIASES = 12

# Names that Verilog-A, a simulator's own devices or Windows have taken.
RESERVED = re.compile(
    """above|abs|absdelay|abstol|access|acos|acosh|ac_stim|aliasparam|always|analog|analysis|and|asin|asinh|assert
    |assign|atan|atan2|atanh|automatic|begin|branch|buf|case[xz]?|ceil|cell|cmos|config|connect|continuous|cosh?|cross
    |ddt|ddx|default|defparam|design|disable|discipline|discrete|domain|edge|else|end|endmodule|event|exclude|exp
    |final_step|floor|flow|for|force|forever|fork|from|function|generate|genvar|ground|hypot|idt|if|include|inf|initial
    |initial_step|inout|input|instance|integer|join|large|library|limexp|ln|log|max|medium|min|module|nand|nature
    |nmos|nor|not|or|output|parameter|paramset|pmos|potential|pow|primitive|real|reg|release|repeat|signed|sinh?|slew
    |small|specify|split|sqrt|string|table|tanh?|task|time|timer|tran|transition|tri|units|use|wait|while|white_noise
    |wire|xnor|xor|electrical|voltage|current|charge|flux|v|i|q|phi|logic|thermal|magnetic|temperature|temp|temper
    |params|gnd|resistor|capacitor|inductor|diode|vsource|isource|vccs|vcvs|cccs|ccvs|mutual
    |con|prn|aux|nul|com\\d|lpt\\d""",
    re.VERBOSE | re.IGNORECASE,
)


@dataclass(frozen=True)
class Options:
    name: str = "pa"
    formats: Sequence[str] = FORMATS
    temps_c: Sequence[float] | None = None  # of the Touchstone set; None for a dense grid over the measured range
    pins_dbm: Sequence[float] = ()  # one more Touchstone set at each of these drives
    extrapolate: bool = False
    templates: Path | str | None = None
    biases: Sequence[float] | None = None  # of the Touchstone set; None for the measured ones

    def __post_init__(self) -> None:
        _check_name(self.name)
        if not self.formats or not set(self.formats) <= set(FORMATS):
            raise InputError(f"Cannot write the formats {self.formats!r}. Give a list from: {', '.join(FORMATS)}.")
        if self.temps_c is not None:
            _check_list("--temps", self.temps_c, MAX_TEMPS, (-KELVIN_AT_0C, 1000))
        if self.biases is not None:
            _check_list("--bias", self.biases, MAX_BIASES, (-1e6, 1e6))
        if len(self.pins_dbm):
            _check_list("--pin", self.pins_dbm, MAX_PINS, (-200, 200))
            if "touchstone" not in self.formats:
                raise InputError("--pin writes Touchstone sets. Add --format touchstone, or leave --pin out.")
        if self.templates is not None and not any(Path(self.templates).rglob("*.j2")):
            raise InputError(f"{self.templates}: no templates here. --templates takes a folder of *.j2 files.")

    @property
    def needs_circuit(self) -> bool:
        return set(self.formats) != {"touchstone"}


def _check_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", name):
        raise InputError(
            f"{name!a} cannot name a module or a file. Give --name up to 40 letters, digits and underscores, "
            "starting with a letter, like qpa2962."
        )
    if RESERVED.fullmatch(name):
        raise InputError(f"{name!r} is a word that a simulator or Windows reserves. Try --name {name}_pa.")


def _check_list(option: str, values: Sequence[float], most: int, bounds: tuple[float, float]) -> None:
    if not 1 <= len(values) <= most:
        raise InputError(f"{option} takes 1 to {most} values, and has {len(values):,}. Use a larger step.")
    for value in values:
        if not bounds[0] < value <= bounds[1]:
            raise InputError(f"{option} has {value:g}, which is not between {bounds[0]:g} and {bounds[1]:g}.")
