"""The design at one point of a survey, as the stages that `signals` sends a waveform through.

Each amplifier has its CW curve into the load that it sees. Before it stands the linear path from the amplifier before,
with its slope across the signal's band. That path changes with the amplifier's S11 under drive, by

    (1 - Gs S11(0)) / (1 - Gs S11(drive)),    where Gs is the reflection that it sees at its input.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pabehav import metrics
from pabehav.dataset import Array
from pabehav.errors import InputError
from pabehav.signals import Curve, Stage, Waveform, stage_of
from pabehav.signals.stage import LINEAR_TOP_DBM, drives_dbm
from pabehav.verification.design import Design
from pabehav.verification.linear import Response, as_measured, modelled
from pabehav.verification.network import Interconnection, into_load
from pabehav.verification.spec import Limit
from pabehav.verification.stages import StageState

SLOPE_POINTS = 401  # odd, so that the carrier is the middle one
SLOPE_REACH = 1.5  # times the far edge of the adjacent channels
STRAY = 0.05  # of the signal: the most that may pass by an amplifier, or come back to its input
BAND_POINTS = 17


def path_order(response: Response, indices: Sequence[int]) -> list[int]:
    """These parts from input to output. They must lie in one path, without feedback around any."""
    whole, place = Interconnection(response.wiring, response.stages), dict.fromkeys(indices, 0)
    one_way = Interconnection(response.wiring, [s * [[1, 0], [1, 1]] for s in response.stages])
    for index in indices:
        muted = [s * [[1, 1], [own != index, 1]] for own, s in enumerate(response.stages)]
        without = Interconnection(response.wiring, muted)
        loop = one_way.returned[..., 2 * index, 2 * index + 1] * response.stages[index][..., 1, 0]
        if (abs(without.s[..., 1, 0]) > STRAY * abs(whole.s[..., 1, 0])).any() or abs(loop).max() > STRAY:
            raise InputError(
                "the netlist has amplifiers side by side, or a path around one, and a signal is followed along one "
                "path only. Capture and export the whole netlist, and verify that."
            )
        is_silent = abs(without.incident[..., ::2, 0]) <= STRAY * abs(whole.incident[..., ::2, 0])
        place[index] = -int(is_silent.all(axis=(0, 1)).sum())
    return sorted(indices, key=lambda index: place[index])


def stages_at(
    design: Design, limit: Limit, temp_c: float, freq_hz: float, load: complex, amplifiers: Sequence[StageState]
) -> list[Stage]:
    """`amplifiers` are in the order of the path, each with one case temperature and one load."""
    assert limit.signal
    channel = limit.signal.channel if limit.name != "droop_db" else None
    reach_hz = min(SLOPE_REACH * channel.reach_hz, 0.99 * freq_hz) if channel else 0.0
    offsets_hz = np.linspace(-reach_hz, reach_hz, SLOPE_POINTS if channel else 1)
    grid_hz, middle = freq_hz + offsets_hz, offsets_hz.size // 2
    s = [part.modelled_s(temp_c, grid_hz) for part in design.parts]
    for each in amplifiers:
        s[each.index] = each.export.model.s(grid_hz, each.case_c, bias=each.export.bias)
    network = Interconnection(into_load(design.wiring(np.array([temp_c]), grid_hz)[0], np.array(load)), s)

    stages: list[Stage] = []
    before, carried = np.ones(grid_hz.size), 1 + 0j  # what leaves the last amplifier, and the stages' gain up to there
    for each in amplifiers:
        export, case_c, seen = each.export, float(each.case_c), complex(each.load)
        own = stage_of(export.model, freq_hz, case_c, export.bias, seen)
        incident, leaving = network.incident[middle, 2 * each.index, 0], network.outgoing[:, 2 * each.index + 1, 0]
        pins_dbm = drives_dbm(own.curve.top_pin_dbm)
        echo = 1 - network.sources()[middle, each.index] * export.evaluate(freq_hz, case_c, pins_dbm, seen)["gamma_in"]
        path = incident / carried * echo[0] / echo
        top_dbm = own.curve.top_pin_dbm - float(metrics.db(path[0]))
        curve = Curve(top_dbm, np.interp(drives_dbm(top_dbm), pins_dbm - metrics.db(path), path))
        stages += [Stage(curve, _slope(offsets_hz, leaving / before)), replace(own, slope=None)]
        before, carried = leaving, incident * own.curve.gain[0]
    last = np.full(drives_dbm(LINEAR_TOP_DBM).size, network.s[middle, 1, 0] / carried)
    return [*stages, Stage(Curve(LINEAR_TOP_DBM, last), _slope(offsets_hz, network.s[:, 1, 0] / before))]


def _slope(offsets_hz: Array, gain: Array) -> Callable[[Array], Array] | None:
    relative = gain / gain[gain.size // 2]
    if np.allclose(relative, 1, rtol=1e-9):
        return None
    size, angle = abs(relative), np.unwrap(np.angle(relative))
    return lambda at_hz: np.interp(at_hz, offsets_hz, size) * np.exp(1j * np.interp(at_hz, offsets_hz, angle))


@dataclass(frozen=True, eq=False)
class LinearDistortion:
    """How far gain and phase across the signal's band lie from a plain delay: the rms, at each carrier."""

    freq_hz: Array
    measured: Array  # in the data, at the worst of the cold, middle and hot temperatures
    missed: Array  # what the models have less than that

    @classmethod
    def of(cls, design: Design, limit: Limit, freq_hz: Array) -> Self:
        assert limit.signal
        if limit.name == "droop_db":
            return cls(freq_hz, 0 * freq_hz, 0 * freq_hz)
        offsets_hz = np.linspace(*limit.signal.spectrum.occupied_hz(), BAND_POINTS)
        grid_hz, places = np.unique(np.add.outer(freq_hz, offsets_hz), return_inverse=True)
        temps_c = np.unique(np.linspace(*limit.temp_c.span, 3))
        gains = (modelled(design, temps_c, grid_hz, look_up).s[..., 1, 0] for look_up in (as_measured, None))
        measured, in_models = (uneven(gain[:, places.reshape(-1, BAND_POINTS)]) for gain in gains)
        return cls(freq_hz, measured.max(axis=0), np.maximum(measured - in_models, 0).max(axis=0))

    @property
    def worst_hz(self) -> Array:
        return self.freq_hz[[self.measured.argmax(), self.missed.argmax()]]


def uneven(gain: Array) -> Array:
    """The rms distance from a constant gain and delay, of even steps of frequency along the last axis."""
    steps = np.arange(gain.shape[-1]) - (gain.shape[-1] - 1) / 2
    turn = np.unwrap(np.angle(gain)) @ steps / (steps @ steps)
    flat = gain * np.exp(-1j * turn[..., None] * steps)
    return np.std(flat, axis=-1) / np.maximum(abs(flat.mean(axis=-1)), 1e-30)


def uneven_parts(design: Design, signal: Waveform, temp_c: float, freq_hz: float) -> Array:
    """Of each part by itself, across the signal's band."""
    band_hz = freq_hz + np.linspace(*signal.spectrum.occupied_hz(), BAND_POINTS)
    return uneven(np.array([part.modelled_s(temp_c, band_hz)[:, 1, 0] for part in design.parts]))
