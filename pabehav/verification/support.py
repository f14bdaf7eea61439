"""Refuses a limit that lies outside a model's range, or that its data cannot support."""

import numpy as np

from pabehav.dataset import S_INDEX
from pabehav.errors import InputError
from pabehav.simulators.bench import run_bench
from pabehav.units import format_band
from pabehav.verification.design import Design
from pabehav.verification.parts import Export, Part, is_passive
from pabehav.verification.spec import Limit

Range = tuple[float, float]

_NEEDED_S = {"input_return_loss_db": ["s11"], "output_return_loss_db": ["s22"], "mu": list(S_INDEX)}
_DATASHEET_FIGURES = ("p1db_dbm", "psat_dbm", "oip3_dbm")


def check_supported(design: Design, limit: Limit) -> None:
    for part in design.parts:
        try:
            _check_small_signal(design, part, limit)
            if limit.name == "noise_figure_db":
                _check_noise(design, part, limit)
            if limit.figure.large_signal:
                _check_large_signal(part, limit)
        except InputError as error:
            raise InputError(f"{limit.name} cannot be verified: {part.label} {error}") from None
    if limit.figure.large_signal and all(export.model.linear_only for export in design.exports):
        raise InputError(f"{limit.name} cannot be verified: no part of the design compresses.")
    if design.netlist:
        _check_netlist_temperatures(design, limit)


def _check_small_signal(design: Design, part: Part, limit: Limit) -> None:
    data_span_hz = max(block.freq_hz[0] for block in part.sparams), min(block.freq_hz[-1] for block in part.sparams)
    if isinstance(part, Export) and (limit.name != "mu" or design.netlist):
        _check_band(limit, part.model.band_hz, "is valid for")
    if not isinstance(part, Export) or limit.name == "mu":
        _check_band(limit, data_span_hz, "has data for")
    if isinstance(part, Export) and not design.netlist:
        _check_temps(part, limit, part.model.temp_range_c, "is valid")
    if len(part.sparams) > 1 and (not isinstance(part, Export) or (limit.name == "mu" and not design.netlist)):
        _check_temps(part, limit, (part.sparams[0].temp_c, part.sparams[-1].temp_c), "has S-parameters")
    for name in _NEEDED_S.get(limit.name, []) + ["s22"] * (limit.load_vswr > 1):
        if not any(np.nan_to_num(block.s[:, *S_INDEX[name]]).any() for block in part.sparams):
            raise InputError(f"has no measured {name.upper()}. Export it from full two-port data.")
    if limit.name == "mu" and not all(block.has_phase for block in part.sparams):
        raise InputError("has no measured phase. Export it from complex S-parameters.")


def _check_noise(design: Design, part: Part, limit: Limit) -> None:
    if isinstance(part, Export) and part.model.noise_range_hz:
        _check_band(limit, part.model.noise_range_hz, "has noise for")
    elif part.data.noise:
        _check_band(limit, (part.data.noise[0].freq_hz[0], part.data.noise[0].freq_hz[-1]), "has noise for")
    elif design.netlist or not is_passive(part):
        raise InputError("is noiseless. Export it from files with noise parameters, or with --noise-figure.")
    if part.data.noise and len(part.data.noise) < len(part.sparams):
        _check_temps(part, limit, (part.data.noise[0].temp_c, part.data.noise[-1].temp_c), "has noise")


def _check_large_signal(part: Part, limit: Limit) -> None:
    if not isinstance(part, Export) or part.model.sweep_range_hz is None:
        if not is_passive(part):
            raise InputError("is linear only. Export it with a power sweep, or with P1dB and Psat from its datasheet.")
        return
    _check_band(limit, part.model.sweep_range_hz, "has power data for")
    if part.data.sweep:
        _check_temps(part, limit, (part.data.sweep.temp_c.min(), part.data.sweep.temp_c.max()), "has power data")
    elif limit.name in _DATASHEET_FIGURES and np.isnan(getattr(part.data.datasheet, limit.name)).all():
        raise InputError(f"was made from datasheet numbers without {limit.figure.title}. Export it with that number.")
    if limit.name == "am_pm_deg" and not part.model.has_am_pm:
        raise InputError("has no measured AM/PM. Export it from a power sweep with phase.")


def _check_netlist_temperatures(design: Design, limit: Limit) -> None:
    """The netlist may set `trise` in any way that it likes, so the exports themselves are asked."""
    assert design.netlist
    for temp_c in limit.temp_c.span:
        run = run_bench([design.netlist], "bench", temp_c)
        flags = [volts for node, volts in run.results["bias"].items() if node.endswith(".out_of_range")]
        if "outside the measured temperatures" in run.errors or not np.allclose(flags, 0, atol=1e-6):
            ranges = ", ".join(f"{e.label}: {_celsius(e.model.temp_range_c)}" for e in design.exports)
            raise InputError(
                f"{limit.name} cannot be verified: at {temp_c:g} C, with its trise, an export in {design.netlist.name} "
                f"is outside its temperatures ({ranges}). Narrow temp_c, or export data that covers it."
            )


def _check_band(limit: Limit, band_hz: Range, verb: str) -> None:
    low_hz, high_hz = limit.freq_hz.span
    if low_hz < band_hz[0] * (1 - 1e-9) or high_hz > band_hz[1] * (1 + 1e-9):
        raise InputError(
            f"{verb} {format_band(band_hz)}, not {format_band(limit.freq_hz.span)}. "
            "Narrow freq, or give data that covers it."
        )


def _check_temps(part: Part, limit: Limit, range_c: Range, verb: str) -> None:
    low_c, high_c = np.add(limit.temp_c.span, part.trise_c)
    if low_c < range_c[0] - 1e-9 or high_c > range_c[1] + 1e-9:
        rise = f" (with its trise of {part.trise_c:g})" if part.trise_c else ""
        raise InputError(
            f"{verb} at {_celsius(range_c)}, not {_celsius((low_c, high_c))}{rise}. "
            "Narrow temp_c, or give data that covers it."
        )


def _celsius(range_c: Range) -> str:
    return " to ".join(dict.fromkeys(f"{edge_c:g}" for edge_c in range_c)) + " C"
