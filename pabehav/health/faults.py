"""Columns that cannot be what they claim to be."""

from dataclasses import dataclass, replace

import numpy as np

from pabehav.bands import AMPLIFIES_DB
from pabehav.dataset import S_INDEX, Array, Dataset, NoiseParameters, SParameters
from pabehav.health.finding import at
from pabehav.health.readings import without_bad_readings
from pabehav.metrics import db, wrap_deg

_FILLER_DB = -180.0


@dataclass(frozen=True)
class Fault:
    parameter: str
    block: SParameters
    cause: str
    is_masked: bool  # if not, the values may be those of an ideal or symmetric part, and they stay


def find_faults(data: Dataset) -> list[Fault]:
    faults = []
    for name, (row, column) in S_INDEX.items():
        is_filler = [bool((db(block.s[:, row, column]) < _FILLER_DB).all()) for block in data.sparams]
        for block, filler in zip(data.sparams, is_filler, strict=True):
            if filler:
                faults.append(Fault(name, block, "is zero or filler, so it was not measured", not all(is_filler)))
            elif block.has_phase and _angle_repeats_db(block.s[:, row, column]):
                faults.append(Fault(name, block, "has an angle column that repeats its dB column", True))
    return faults + [fault for block in data.sparams for fault in _copied(block)]


def mask_faults(data: Dataset) -> Dataset:
    """The data with NaN in each faulty column, and without impossible noise rows or bad readings. Each gets a note."""
    masked = [fault for fault in find_faults(data) if fault.is_masked]
    notes = [f"{f.parameter.upper()}{at(f.block.conditions, data.bias)} {f.cause}. It is left out." for f in masked]
    sparams = [_without(block, [f.parameter for f in masked if f.block is block]) for block in data.sparams]
    noise = [block.take(_is_possible(block)) for block in data.noise]
    for block, kept in zip(data.noise, noise, strict=True):
        if dropped := len(block.freq_hz) - len(kept.freq_hz):
            place = at(block.conditions, data.bias)
            notes.append(f"{dropped} noise rows{place} are impossible for any two-port and are left out.")
    data = replace(data, sparams=tuple(sparams), noise=tuple(n for n in noise if len(n.freq_hz))).noting(*notes)
    return without_bad_readings(data)


def _angle_repeats_db(trace: Array) -> bool:
    return bool(np.ptp(db(trace)) > 0.5 and np.mean(abs(wrap_deg(np.angle(trace, deg=True) - db(trace))) < 0.011) > 0.9)


def _copied(block: SParameters) -> list[Fault]:
    """One-path analysers fill the reverse path with the forward one, which only a passive part can really do."""
    s = block.s
    if not s[:, 1, 0].any() or not np.allclose(s[:, 0, 1], s[:, 1, 0], rtol=1e-9, atol=0):
        return []
    amplifies = bool(db(s[:, 1, 0]).max() > AMPLIFIES_DB)
    s12 = Fault("s12", block, "is a copy of S21", amplifies)
    if s[:, 0, 0].any() and np.allclose(s[:, 1, 1], s[:, 0, 0], rtol=1e-9, atol=0):
        return [s12, Fault("s22", block, "is a copy of S11", amplifies)]
    return [s12] if amplifies else []


def _without(block: SParameters, names: list[str]) -> SParameters:
    s = block.s.copy()
    for name in set(names) - {"s21"}:
        s[:, *S_INDEX[name]] = np.nan
    # A scalar measurement saved as Touchstone has zeros for angles.
    is_scalar = not np.angle(block.s[:, 1, 0]).any() and np.ptp(db(block.s[:, 1, 0])) > 0.1
    if is_scalar or "s21" in names:
        return replace(block, s=abs(s) + 0j, has_phase=False)
    return replace(block, s=s)


def _is_possible(noise: NoiseParameters) -> Array:
    return (noise.nfmin_db >= 0) & (abs(noise.gamma_opt) < 1) & (noise.rn_ohm >= 0)
