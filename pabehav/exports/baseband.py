"""The model at one carrier as primitives, for the baseband module. It is the stage of `signals/`, in continuous time.

The signals `in_i`, `in_q` and `temp_c` are given, and `out_i` and `out_q` are the result. These primitives are printed
only as Verilog-A, so their formulas also use ln, sin and cos.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pabehav.axes import BIAS, TEMPERATURE
from pabehav.basis import Basis
from pabehav.dataset import Array
from pabehav.exports import netlists
from pabehav.primitives import Formula, Node, Parameter, Primitive, Sum, literal
from pabehav.signals.heat import continued_basis, held_range_c
from pabehav.signals.stage import ONE_VOLT_DBM, has_thermal_memory
from pabehav.surrogates import Model
from pabehav.surrogates.compression import gate
from pabehav.surrogates.supply import LEAST_VOLTS, Supply
from pabehav.surrogates.surface import Surface

SLOPE_STEP = 1e-3  # to each side: of the carrier, or of the span of the data if that is less
LEAST_LAG_S = 1e-12
ACTING = "acting_c"  # the case temperature at which the part would act in CW as it does now
STATE_FARAD = 1e-9
NEPER, RADIAN = literal(np.log(10) / 20), literal(np.pi / 180)  # of a dB, and of a degree


def context(model: Model, carrier_hz: float) -> dict[str, Any]:
    sections = _Module(model, carrier_hz).sections
    every = [part for own in sections.values() for part in own]
    nodes = {part.name: f"v_{part.name}" for part in every if isinstance(part, Node)}
    ranges = {"carrier": model.freq_range_hz} | {axis.name: axis.range for axis in model.axes}
    return {
        "carrier_hz": carrier_hz,
        "parts": netlists.printable(every, **nodes),
        "sections": [(title, netlists.printable(own, **nodes)) for title, own in sections.items()],
        "nodes": nodes,
        "ranges": ranges,
    }


def complex_delay_s(model: Model, carrier_hz: float, temp_c: float) -> complex:
    """d = -d(ln S21) / d(j omega), as the module works it out. Its real part is the group delay."""
    centre_hz = np.clip(carrier_hz, *model.freq_range_hz)
    step_hz = SLOPE_STEP * min(centre_hz + 1, np.ptp(model.freq_range_hz))
    sides_hz = np.clip([centre_hz - step_hz, centre_hz + step_hz], *model.freq_range_hz)
    below, above = model.evaluate(sides_hz, temp_c)["gain"]
    return complex(np.log(below / above) / (2j * np.pi * np.ptp(sides_hz)))


def one_pole_slope(delay_s: complex, offset_hz: Array) -> Array:
    """The module's S21 / S21(carrier). Its gain and phase have the right slope, and a pure delay is Pade's all-pass."""
    s = 2j * np.pi * offset_hz
    return 1 - s * delay_s / (1 + s * np.hypot(abs(delay_s), LEAST_LAG_S) / 2)


def _held(text: str, bounds: tuple[float, float]) -> str:
    return f"min(max({text}, {literal(bounds[0])}), {literal(bounds[1])})"


def _weighted(signals: list[str], weights: Array, bias: float) -> str:
    terms = zip(signals, weights.tolist(), strict=True)
    return literal(bias) + "".join(f" {'-' if gain < 0 else '+'} {abs(gain)!r}*{{{signal}}}" for signal, gain in terms)


def _gate(drive_db: str) -> str:
    return f"(1 + tanh({drive_db} * {NEPER})) / 2"


def _renamed(basis: Basis, prefix: str, temp: str) -> Iterator[Primitive]:
    """Its signals under names of their own, following `temp` in place of the simulator's temperature."""
    parts = [part for part in basis.primitives() if isinstance(part, Sum | Formula)]
    names = {part.name: prefix + part.name for part in parts} | {TEMPERATURE.name: temp}
    for part in parts:
        if isinstance(part, Sum):
            yield Sum(names[part.name], tuple((names.get(signal, signal), gain) for signal, gain in part.terms))
        else:
            text = netlists.SIGNAL.sub(lambda match: f"{{{names.get(match[1], match[1])}}}", part.expression)
            yield Formula(names[part.name], text)


class _Module:
    """Each method adds signals, and returns the text that stands for its result in a formula."""

    def __init__(self, model: Model, carrier_hz: float) -> None:
        self.sections: dict[str, list[Primitive]] = {}
        self.bases: dict[tuple[Basis, str], str] = {}
        self.section("Parameters")
        self.parts += [
            Parameter("carrier", carrier_hz),
            *(Parameter(axis.name, axis.default) for axis in model.axes[1:]),
        ]
        sloped = self.slope(model) if np.ptp(model.freq_range_hz) else ("{in_i}", "{in_q}")
        has_heat = has_thermal_memory(model)
        temp = ACTING if has_heat else TEMPERATURE.name

        self.section("Small-signal gain at the carrier")
        gain_db, phase_deg = self.small_signal("s21", model, "{carrier}", temp)
        if model.compression:
            self.section("Compression. Past the sweep the output power holds.")
            volts2 = " + ".join(f"{each} * {each}" for each in sloped)
            self.formula("pin_dbm", f"{literal(ONE_VOLT_DBM)} + ln({volts2} + 1e-30) / (2 * {NEPER})")
            gain_db, phase_deg = self.compressed(model, gain_db, phase_deg, temp)
        if has_heat:
            self.heat(model, gain_db, temp)

        self.section("The envelope, times the complex gain")
        size = self.formula("gain", f"exp({gain_db} * {NEPER})")
        real = self.formula("gain_re", f"{size} * cos({phase_deg} * {RADIAN})")
        imag = self.formula("gain_im", f"{size} * sin({phase_deg} * {RADIAN})")
        self.formula("out_i", f"{real} * {sloped[0]} - {imag} * {sloped[1]}")
        self.formula("out_q", f"{imag} * {sloped[0]} + {real} * {sloped[1]}")

    def section(self, title: str) -> None:
        self.parts = self.sections.setdefault(title, [])

    def formula(self, name: str, expression: str) -> str:
        self.parts.append(Formula(name, expression))
        return f"{{{name}}}"

    def surface(self, name: str, surface: Surface, freq: str, temp: str, *drive: str) -> list[str]:
        """`Surface.__call__`: a text for each quantity."""
        axis, basis = surface.freq_axis, surface.basis
        if (basis, temp) not in self.bases:
            self.bases[basis, temp] = f"{name}_"
            if temp == ACTING:
                self.formula(f"{name}_{ACTING}", f"{_held('{temp_c}', held_range_c(basis))} + {{lag_c}}")
                self.parts += _renamed(continued_basis(basis), f"{name}_", f"{name}_{ACTING}")
            else:
                self.parts += _renamed(basis, f"{name}_", temp)
        offset, lowest = literal(axis.offset_hz), literal(axis.range_hz[0] + axis.offset_hz)
        self.formula(f"{name}_freq", f"ln(({_held(freq, axis.range_hz)} + {offset}) / {lowest})")
        signals = [f"{name}_freq", *drive]
        for depth, layer in enumerate(surface.network.hidden, 1):
            neurons = [f"{name}_h{depth}_{index}" for index in range(layer.bias.size)]
            for neuron, weights, bias in zip(neurons, layer.weights.T, layer.bias, strict=True):
                self.formula(neuron, f"tanh({_weighted(signals, weights, bias)})")
            signals = neurons
        output, results = surface.network.output, []
        for quantity in range(surface.quantities):
            products = []
            for term in range(basis.size):
                column = term * surface.quantities + quantity
                total = _weighted(signals, output.weights[:, column], output.bias[column])
                coefficient = self.formula(f"{name}_c{column}", total)
                factors = (f"{{{self.bases[basis, temp]}{factor}}}" for factor in basis.factors(term))
                products.append(" * ".join([coefficient, *factors]))
            results.append(self.formula(f"{name}_y{quantity}", " + ".join(products)))
        return results

    def small_signal(self, name: str, model: Model, freq: str, temp: str) -> tuple[str, str]:
        """`SmallSignal.evaluate`, with the port delay: dB and degrees."""
        gain_db, phase_deg = self.surface(name, model.small_signal.s21, freq, temp)
        own, ports = (literal(360 * delay_s) for delay_s in (model.small_signal.delay_s, sum(model.port_delay_s)))
        delayed = f"{phase_deg} - {own} * {_held(freq, model.freq_range_hz)} - {ports} * {freq}"
        return gain_db, self.formula(f"{name}_deg", delayed)

    def slope(self, model: Model) -> tuple[str, str]:
        """`complex_delay_s` and `one_pole_slope`."""
        self.section("Slope across the band: S21 just below and above the carrier gives a complex delay")
        centre, span = _held("{carrier}", model.freq_range_hz), literal(float(np.ptp(model.freq_range_hz)))
        step = self.formula("step_hz", f"{literal(SLOPE_STEP)} * min({centre} + 1, {span})")
        low = self.formula("low_hz", _held(f"{centre} - {step}", model.freq_range_hz))
        high = self.formula("high_hz", _held(f"{centre} + {step}", model.freq_range_hz))
        low_db, low_deg = self.small_signal("low", model, low, TEMPERATURE.name)
        high_db, high_deg = self.small_signal("high", model, high, TEMPERATURE.name)
        omega = f"({literal(2 * np.pi)} * ({high} - {low}))"
        real = self.formula("delay_re", f"({low_deg} - {high_deg}) * {RADIAN} / {omega}")
        imag = self.formula("delay_im", f"({high_db} - {low_db}) * {NEPER} / {omega}")
        lag = self.formula("lag_s", f"sqrt({real} * {real} + {imag} * {imag} + {literal(LEAST_LAG_S**2)}) / 2")
        self.section("The input, less that delay times its rate of change")
        for side in "iq":
            self.formula(f"rate_{side}", f"({{in_{side}}} - {{late_{side}}}) / {lag}")
            self.parts.append(Node(f"late_{side}", STATE_FARAD, ((f"rate_{side}", STATE_FARAD),)))
        return (
            self.formula("sloped_i", f"{{in_i}} - {real} * {{rate_i}} + {imag} * {{rate_q}}"),
            self.formula("sloped_q", f"{{in_q}} - {real} * {{rate_q}} - {imag} * {{rate_i}}"),
        )

    def compressed(self, model: Model, gain_db: str, phase_deg: str, temp: str) -> tuple[str, str]:
        """`Compression.evaluate`."""
        assert model.compression
        (onset_dbm,) = self.surface("onset", model.compression.onset, "{carrier}", temp)
        drive_db = self.formula("drive_db", f"{{pin_dbm}} + {gain_db} - {onset_dbm}")
        held_db = self.formula("held_db", _held(drive_db, model.compression.drive_range_db))
        weight = self.formula("weight", _gate(drive_db))
        change_db, *change_deg = self.surface("change", model.compression.s21, "{carrier}", temp, "held_db")
        return (
            self.formula("gain_db", f"{gain_db} + {weight} * {change_db} - max({drive_db} - {held_db}, 0)"),
            self.formula("phase_deg", " + ".join([phase_deg, *(f"{weight} * {each}" for each in change_deg)])),
        )

    def heat(self, model: Model, gain_db: str, temp: str) -> None:
        """`Supply.evaluate` and `power_balance`, and the equations of `signals/heat.py`."""
        supply, heat = model.block(Supply), model.heat
        assert supply and heat
        self.section("Supply current and dissipation")
        idd_a, vdd_v, *_ = (*self.surface("idle", supply.quiescent, "0", temp), f"{{{BIAS.name}}}")
        if supply.rise:
            self.formula("draw_db", _held("{drive_db}", supply.drive_range_db))
            (rise_a,) = self.surface("draw", supply.rise, "{carrier}", temp, "draw_db")
            lowest = literal(float(gate(np.array(supply.drive_range_db[0]))))
            idd_a = self.formula("idd_a", f"{idd_a} + min({{weight}} / {lowest}, 1) * {rise_a}")
        pin_w = self.formula("pin_w", f"exp(2 * {NEPER} * ({{pin_dbm}} - 30))")
        pout_w = self.formula("pout_w", f"{pin_w} * exp(2 * {NEPER} * {gain_db})")
        volts = f"max(max({vdd_v}, -{vdd_v}), {literal(LEAST_VOLTS)})"
        self.formula("pdiss_w", f"max({volts} * {idd_a} - {pout_w}, 0) + {pin_w}")
        self.section("Heat, one volt a degree: each cell's rise, and how far their sum lags behind its steady value")
        cells = [f"rise{index}_c" for index in range(len(heat.tau_s))]
        for cell, rth, tau_s in zip(cells, heat.rth_c_per_w, heat.tau_s, strict=True):
            self.parts.append(Node(cell, tau_s, (("pdiss_w", rth), (cell, -1.0))))
        steady = ("pdiss_w", -sum(heat.rth_c_per_w))
        self.parts.append(Node("lag_c", 0.0, (*((cell, 1.0) for cell in cells), steady, ("lag_c", -1.0))))
