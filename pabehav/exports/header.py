"""What every file says of itself."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from pabehav import __version__
from pabehav.axes import BIAS
from pabehav.exports.netlists import pins
from pabehav.primitives import Parameter, Primitive
from pabehav.surrogates import Model
from pabehav.units import format_band, format_bands

MAX_SOURCES = 40
UNSAFE = re.compile(r"[^A-Za-z0-9 .,:;()\[\]<>+\-_=/%@']")  # so that a user's text stays in its comment


@dataclass(frozen=True)
class BiasFacts:
    """Its texts are safe in a file's name, a comment and a quoted label."""

    name: str
    unit: str
    range: tuple[float, float]
    furthest: tuple[float, float]  # where the slope at each edge ends
    default: float


def bias_facts(model: Model) -> BiasFacts | None:
    if (axis := model.bias_axis) is None or (bias := model.data.bias) is None:
        return None
    name, unit = (re.sub(r"[^A-Za-z0-9_]", "", text)[:40] for text in (bias.name, bias.unit))
    furthest = axis.range[0] - axis.reach, axis.range[1] + axis.reach
    return BiasFacts(name or BIAS.name, unit, axis.range, furthest, axis.default)


def lines(model: Model, name: str, notes: Iterable[str] = ()) -> list[str]:
    return plain([f"{name}: written by pabehav {__version__}", *_facts(model), *(f"Note: {note}" for note in notes)])


def further_errors(model: Model, errors: Mapping[str, float]) -> Iterator[str]:
    """Of a circuit's recorded errors, those in what only some models have."""
    wordings = {
        "driven_s11": "S11 under drive within {:.2g}" * model.has_driven_s11,
        "idd_pct": "the current within {:.2g}%",
        "h2_db": "the second harmonic within {:.2g} dB",
        "h3_db": "the third harmonic within {:.2g} dB",
        "pulled_db": "Pout into the measured loads within {:.2g} dB",
        "pulled_deg": "phase into them within {:.2g} deg",
    }
    if found := [wording.format(errors[name]) for name, wording in wordings.items() if wording and name in errors]:
        yield f"The circuit also follows the model with {', '.join(found)}."


def of_module(model: Model, name: str, primitives: Sequence[Primitive]) -> Iterator[str]:
    """How one circuit is given its bias and supply."""
    defaults = {part.name: part.default for part in primitives if isinstance(part, Parameter)}
    bias = model.data.bias
    if bias and BIAS.name in defaults:
        yield f"The parameter bias of {name} is {bias.name} in {bias.unit}, by default {defaults[BIAS.name]:g}."
    if "vdd" in pins(primitives):
        follows = f", takes {bias.name} from that pin" if bias and bias.is_supply else ""
        yield f"{name} draws the mean supply current through its fourth pin, vdd{follows}, and is off at 0 V."


def of_power_table(model: Model) -> Iterator[str]:
    if model.has_loads:
        yield (
            "load_mag and load_deg are the load's reflection against 50 ohm. Gain and Pout are what that load takes, "
            "phase_deg is the angle of b2/a1, and S11 is b1/a1. S22 and any harmonics are those into 50 ohm. The "
            "circles of the table may reach beyond the measured loads."
        )
    if model.has_current:
        yield "PAE is (Pout - Pin)/(vdd_v x idd_a), with Pin the available power, and pdiss_w is the rest, as heat."


def plain(paragraphs: Iterable[str]) -> list[str]:
    """Short lines of ASCII, which are safe inside a comment of any format."""
    safe = (UNSAFE.sub("_", " ".join(paragraph.split())) for paragraph in paragraphs)
    return [
        line for text in safe for line in textwrap.wrap(text, 110, subsequent_indent="    ", break_on_hyphens=False)
    ]


def _facts(model: Model) -> Iterable[str]:
    names = list(dict.fromkeys(source.name for source in model.data.sources))
    more = f" and {len(names) - MAX_SOURCES} more" if len(names) > MAX_SOURCES else ""
    low_c, high_c = model.temp_range_c
    yield f"Sources: {', '.join(names[:MAX_SOURCES]) or 'data given in Python'}{more}"
    reach_c = model.temp_axis.reach
    yield f"Model: {model.description}"
    yield f"Valid: {format_bands(model.bands_hz)} (data: {format_band(model.freq_range_hz)}), {low_c:g} to {high_c:g} C"
    yield f"Beyond those temperatures the slope at the edge continues for {reach_c:g} degrees, and then holds."
    yield f"Expected error at an unmeasured temperature: {model.expected_error}"
    if (axis := model.bias_axis) and (bias := model.data.bias):
        yield (
            f"Bias: {bias.name} from {axis.range[0]:g} to {axis.range[1]:g} {bias.unit}. Beyond that the slope at the "
            f"edge continues for {axis.reach:g} {bias.unit}, and then holds."
        )
    if model.pin_range_dbm is None or model.sweep_range_hz is None:
        yield "Compression: none. This model is linear only."
    else:
        origin = "datasheet-derived, not measured" if model.from_datasheet else "from a power sweep"
        yield f"Compression: {origin}; {format_band(model.sweep_range_hz)}, Pin up to {model.pin_range_dbm[1]:.4g} dBm"
    if model.has_loads and (pull := model.data.load_pull):
        pulled_hz = pull.freq_hz.min(), pull.freq_hz.max()
        yield f"Loads: {format_band(pulled_hz)}, reflections up to {pull.load_mag.max():.3g}"
    if model.harmonics:
        yield f"Harmonics: measured for the orders {', '.join(map(str, model.harmonics))}"
    if model.noise_range_hz is None:
        yield "Noise: none. This model is noiseless."
    else:
        yield f"Noise: modelled over {format_band(model.noise_range_hz)}, and held beyond"
    if any(model.port_delay_s):
        yield "Port delay: reference planes moved out by {:.4g} ps (input) and {:.4g} ps (output)".format(
            *(delay_s * 1e12 for delay_s in model.port_delay_s)
        )
    yield from (f"Note: {note}" for note in model.notes)
