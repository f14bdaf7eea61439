"""Group delay, -d(phase of S21) / d(2 pi f), from the models: a circuit may add delay of its own."""

from collections.abc import Callable

import numpy as np

from pabehav.dataset import Array, SParameters
from pabehav.verification.between import around
from pabehav.verification.design import Design
from pabehav.verification.linear import Response, as_measured, modelled
from pabehav.verification.part_errors import between_conditions, traces_of
from pabehav.verification.parts import Export, Part
from pabehav.verification.results import Sweep
from pabehav.verification.small_signal import LOAD_PHASES, ripple
from pabehav.verification.spec import Limit

APERTURE = 1e-6  # of the frequency, to each side
NEAR = 0.1  # of the frequency: a resonance further from the band does not drift into it
LEAST_SHARE, LEAST_ERROR_NS = 0.005, 0.001
SHARE_PER_DB = 0.03  # of the delay: what stands for 1 dB of gain, in the least error between temperatures


def delay_sweep(design: Design, limit: Limit, response: Response) -> Sweep:
    """The error is the worst distance from the data's delay at each frequency, plus what the data leaves open."""
    temps_c, freq_hz = response.temps_c, response.freq_hz
    ends_hz = np.array([block.freq_hz[[0, -1]] for part in design.parts for block in part.sparams])
    inside_hz = ends_hz[:, 0].max() * (1 + APERTURE), ends_hz[:, 1].min() * (1 - APERTURE)
    at_hz = np.clip(freq_hz, *inside_hz)
    from_models, from_data = (_over_loads(design, temps_c, at_hz, look_up) for look_up in (None, as_measured))
    open_ns = LEAST_ERROR_NS + sum(_open_ns(part, temps_c, freq_hz) for part in design.parts)
    found = []
    for load in limit.load_mag * np.exp(2j * np.pi * np.arange(LOAD_PHASES if limit.load_mag else 1) / LOAD_PHASES):
        values = from_models(load)
        error = abs(values - from_data(load)).max(axis=0) + open_ns + LEAST_SHARE * abs(values)
        errors = np.array([error, error])
        if limit.name == "group_delay_ripple_ns":
            values, errors = ripple(values, errors)
        found.append([values, values - errors[0], values + errors[1]])
    (lowest, least, _), (highest, _, most) = np.min(found, axis=0), np.max(found, axis=0)
    shown_hz = np.array([np.nan]) if limit.name == "group_delay_ripple_ns" else freq_hz
    error = np.array([lowest - least, most - highest])
    return Sweep(temps_c, shown_hz, lowest, highest, error, np.empty(0), swept_hz=freq_hz)


def own_delay_ns(part: Part, temp_c: float, freq_hz: Array) -> Array:
    """Between 50 ohm."""
    below, above = (part.modelled_s(temp_c, freq_hz * (1 + way * APERTURE))[:, 1, 0] for way in (-1, 1))
    return _delay_ns(below, above, freq_hz)


def _delay_ns(below: Array, above: Array, freq_hz: Array) -> Array:
    return 1e9 * np.angle(below * above.conj()) / (4 * np.pi * APERTURE * freq_hz)


def _over_loads(
    design: Design, temps_c: Array, freq_hz: Array, look_up: Callable[..., Array] | None = None
) -> Callable[[complex], Array]:
    """From a load, which is the same at every frequency, to the delay into it."""
    sides = [modelled(design, temps_c, freq_hz * (1 + way * APERTURE), look_up).s for way in (-1, 1)]

    def delay_ns(load: complex) -> Array:
        below, above = (s[..., 1, 0] / (1 - s[..., 1, 1] * load) for s in sides)
        return _delay_ns(below, above, freq_hz)

    return delay_ns


def _open_ns(part: Part, temps_c: Array, freq_hz: Array) -> Array:
    """Between temperatures and biases, and within a step of frequency. The data shows only the mean over each step,
    from which the truth can lie half the way to the next."""
    near_hz = freq_hz.min() * (1 - NEAR), freq_hz.max() * (1 + NEAR)
    blocks = [block.take(around(block.freq_hz, near_hz)) for block in part.sparams]
    delays_ns = list(map(_measured_ns, blocks))
    pairs = zip(blocks, delays_ns, strict=True)
    in_step_ns = [np.interp(freq_hz, block.freq_hz, abs(np.gradient(own_ns)) / 2) for block, own_ns in pairs]
    per_db = SHARE_PER_DB * float(np.nanmedian(abs(np.concatenate(delays_ns))))
    traces = traces_of(blocks, delays_ns)
    between_ns = between_conditions(part, traces, part.case_c(temps_c), freq_hz, per_db, not isinstance(part, Export))
    return between_ns + np.nan_to_num(in_step_ns).max(axis=0)


def _measured_ns(block: SParameters) -> Array:
    s21 = block.s[:, 1, 0]
    over_steps_ns = 1e9 * np.angle(s21[:-1] * s21[1:].conj()) / (2 * np.pi * np.diff(block.freq_hz))
    return np.interp(block.freq_hz, (block.freq_hz[1:] + block.freq_hz[:-1]) / 2, over_steps_ns)
