"""Refuses a limit that lies outside a model's range, or that its data cannot support."""

import numpy as np

from pabehav.bands import Band, Bands, in_band
from pabehav.dataset import S_INDEX
from pabehav.errors import InputError
from pabehav.units import format_band, format_bands, format_span
from pabehav.verification.design import Design
from pabehav.verification.known_figures import KNEE_FIGURES
from pabehav.verification.parts import Export, Part, is_passive
from pabehav.verification.spec import GAIN_FIGURES, Limit

_NEEDED_S = {"input_return_loss_db": ["s11"], "output_return_loss_db": ["s22"], "mu": list(S_INDEX)}
_NEEDED_S |= {name: ["s21"] for name in GAIN_FIGURES}


def check_supported(design: Design, limit: Limit) -> None:
    """Raises `InputError`, with the part and the remedy, unless every part's data covers the limit."""
    if limit.figure.large_signal and limit.load_vswr > 1:
        raise InputError(
            "no figure under drive is known into a mismatch: the model has compression into 50 ohm only. "
            "Give load_vswr to the small-signal limits alone."
        )
    for part in design.parts:
        try:
            _check_small_signal(design, part, limit)
            if limit.name == "noise_figure_db":
                _check_noise(design, part, limit)
            if limit.figure.large_signal:
                _check_large_signal(part, limit)
        except InputError as error:
            raise InputError(f"{part.label} {error}") from None
    if limit.figure.large_signal and all(export.model.linear_only for export in design.exports):
        raise InputError("no part of the design compresses.")


def _check_small_signal(design: Design, part: Part, limit: Limit) -> None:
    data_span_hz = max(block.freq_hz[0] for block in part.sparams), min(block.freq_hz[-1] for block in part.sparams)
    if isinstance(part, Export) and (limit.name != "mu" or design.netlist):
        _check_band(limit, part.model.bands_hz, "is valid for")
    if not isinstance(part, Export) or limit.name == "mu":
        _check_band(limit, data_span_hz, "has data for")
    if isinstance(part, Export):
        _check_temps(part, limit, part.model.temp_range_c, "is valid")
    elif len(part.sparams) > 1:
        _check_temps(part, limit, (part.sparams[0].temp_c, part.sparams[-1].temp_c), "has S-parameters")
    for name in _NEEDED_S.get(limit.name, []) + ["s22"] * (limit.load_vswr > 1):
        blocks = part.gain_sparams if name == "s21" else part.sparams
        known_c = [block.temp_c for block in blocks if np.isfinite(block.s[:, *S_INDEX[name]]).any()]
        if isinstance(part, Export) and not any(np.nan_to_num(block.s[:, *S_INDEX[name]]).any() for block in blocks):
            raise InputError(f"has no measured {name.upper()}. Export it from full two-port data.")
        if isinstance(part, Export):
            _check_temps(part, limit, (known_c[0], known_c[-1]), f"has {name.upper()}")
    if limit.name == "mu" and not all(block.has_phase for block in part.sparams):
        raise InputError("has no measured phase. Export it from complex S-parameters.")


def _check_noise(design: Design, part: Part, limit: Limit) -> None:
    if isinstance(part, Export) and part.model.noise_range_hz:
        _check_band(limit, part.model.noise_range_hz, "has noise for")
    elif part.data.noise:
        _check_band(limit, (part.data.noise[0].freq_hz[0], part.data.noise[0].freq_hz[-1]), "has noise for")
    elif design.netlist or not is_passive(part):
        raise InputError("is noiseless. Export it from files with noise parameters, or with --noise-figure.")
    if part.data.noise and (isinstance(part, Export) or len(part.sparams) > 1):
        _check_temps(part, limit, (part.data.noise[0].temp_c, part.data.noise[-1].temp_c), "has noise")


def _check_large_signal(part: Part, limit: Limit) -> None:
    if not isinstance(part, Export) or part.model.sweep_range_hz is None:
        if not is_passive(part):
            raise InputError("is linear only. Export it with a power sweep, or with P1dB and Psat from its datasheet.")
        return
    _check_band(limit, part.model.sweep_range_hz, "has power data for")
    if part.data.sweep:
        _check_temps(part, limit, (part.data.sweep.temp_c.min(), part.data.sweep.temp_c.max()), "has power data")
    elif limit.name in KNEE_FIGURES and np.isnan(getattr(part.data.datasheet, limit.name)).all():
        raise InputError(f"was made from datasheet numbers without {limit.figure.title}. Export it with that number.")
    if limit.name == "am_pm_deg" and not part.model.has_am_pm:
        raise InputError("has no measured AM/PM. Export it from a power sweep with phase.")


def _check_band(limit: Limit, bands_hz: Band | Bands, verb: str) -> None:
    """A range must lie in one band; the frequencies of a list may lie in several."""
    edges_hz = np.reshape(bands_hz, (-1, 2))
    inside = np.array([in_band(limit.freq_hz.values, band_hz) for band_hz in edges_hz])
    if not (inside.all(axis=1).any() if limit.freq_hz.is_range else inside.any(axis=0).all()):
        raise InputError(
            f"{verb} {format_bands(edges_hz)}, not {format_band(limit.freq_hz.span)}. "
            "Narrow freq, or give data that covers it."
        )


def _check_temps(part: Part, limit: Limit, range_c: tuple[float, float], verb: str) -> None:
    low_c, high_c = np.add(limit.temp_c.span, part.trise_c)
    if low_c < range_c[0] - 1e-9 or high_c > range_c[1] + 1e-9:
        rise = f" (with its trise of {part.trise_c:g})" if part.trise_c else ""
        raise InputError(
            f"{verb} at {format_span(range_c)} C, not {format_span((low_c, high_c))} C{rise}. "
            "Narrow temp_c, or give data that covers it."
        )
