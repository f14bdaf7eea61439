"""The design's small-signal response, with a bound on how far the data could put it elsewhere."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from pabehav.dataset import Array, SParameters
from pabehav.errors import InputError
from pabehav.simulators import SmallSignal, measure
from pabehav.verification.design import Design
from pabehav.verification.parts import Export, looked_up_s, simulated_s
from pabehav.verification.spec import Axis, Limit

FREQUENCIES = 101  # in a range, besides the data's own
TEMP_STEP_C = 5.0
LOAD_PHASES = 72


@dataclass(frozen=True, eq=False)
class Response:
    """For each stage, S over (temperatures, frequencies, 2, 2) and the size of its error, which broadcasts to that."""

    temps_c: Array
    freq_hz: Array
    stages: Sequence[Array]
    errors: Sequence[Array]

    def cascaded(self) -> tuple[Array, Array]:
        """S and its error: to first order, with every stage's errors in the worst phase."""
        total = reduce(cascade, self.stages)
        error = np.zeros(total.shape)
        for index, (stage, size) in enumerate(zip(self.stages, self.errors, strict=True)):
            for entry in np.eye(4).reshape(4, 2, 2) if size.any() else ():
                moved = [*self.stages[:index], stage + entry * size, *self.stages[index + 1 :]]
                error += abs(reduce(cascade, moved) - total)
        return total, error


def cascade(first: Array, second: Array) -> Array:
    (a11, a12), (a21, a22) = np.moveaxis(first, (-2, -1), (0, 1))
    (b11, b12), (b21, b22) = np.moveaxis(second, (-2, -1), (0, 1))
    loop = 1 / (1 - a22 * b11)
    rows = [[a11 + a12 * b11 * a21 * loop, a12 * b12 * loop], [b21 * a21 * loop, b22 + b21 * a22 * b12 * loop]]
    return np.moveaxis(np.array(rows), (0, 1), (-2, -1))


def mismatches(vswr: float) -> list[Array]:
    """Lossless two-ports that turn 50 ohm into this VSWR at every phase; S21 through one is the transducer gain."""
    reflection = (vswr - 1) / (vswr + 1) * np.exp(2j * np.pi * np.arange(LOAD_PHASES if vswr > 1 else 1) / LOAD_PHASES)
    return [np.array([[g, np.sqrt(1 - abs(g) ** 2)], [np.sqrt(1 - abs(g) ** 2), -g.conj()]]) for g in reflection]


def grid(design: Design, temp_c: Axis, freq_hz: Axis) -> tuple[Array, Array]:
    """Ranges are swept evenly, and through every point at which a part was measured."""
    blocks = [(block, part.trise_c) for part in design.parts for block in part.sparams]
    steps = int(np.ceil(np.ptp(temp_c.values) / TEMP_STEP_C))
    return (
        temp_c.points(steps + 1, [block.temp_c - trise_c for block, trise_c in blocks]),
        freq_hz.points(FREQUENCIES, np.concatenate([block.freq_hz for block, _ in blocks])),
    )


def simulate(design: Design, temps_c: Array, freq_hz: Array) -> Response:
    """A chain's parts are simulated one by one, which loses nothing in a linear circuit."""
    if design.netlist is None:
        stages = [part.s(temps_c, freq_hz) for part in design.parts]
        errors = [
            _errors(part, freq_hz) * _scale(stage) if isinstance(part, Export) else np.zeros((2, 2))
            for part, stage in zip(design.parts, stages, strict=True)
        ]
        return Response(temps_c, freq_hz, stages, errors)
    # What surrounds the exports is unknown, so their errors count in full.
    whole = simulated_s(design.netlist, temps_c, freq_hz)
    return Response(temps_c, freq_hz, [whole], [sum(_errors(e, freq_hz) for e in design.exports) * _scale(whole)])


def from_data(design: Design, limit: Limit) -> Response:
    """The circuit is made stable beyond its band, so only the data can tell of stability."""
    temps_c, freq_hz = grid(design, limit.temp_c, limit.freq_hz)
    stages = [looked_up_s(part.sparams, temps_c + part.trise_c, freq_hz) for part in design.parts]
    for part, stage in zip(design.parts, stages, strict=True):
        if np.isnan(stage).any():
            temp_c = temps_c[np.isnan(stage).any(axis=(1, 2, 3))][-1]
            raise InputError(
                f"mu cannot be verified: {part.label} has a missing or faulty S-parameter around {temp_c:g} C. "
                "Give mu a narrower temp_c of its own."
            )
    return Response(temps_c, freq_hz, stages, [np.zeros(1)] * len(stages))


def _errors(export: Export, freq_hz: Array) -> Array:
    """In the units of `_scale`: the circuit's worst distance over the measured temperatures, plus what is expected
    between them. The distance is from the data, and between the data's frequencies from the model."""
    around = [_around(block, freq_hz) for block in export.sparams]
    data_hz = np.unique(np.concatenate([freq_hz, *(block.freq_hz for block in around)]))
    simulated = measure(export.circuit, SmallSignal(data_hz, [block.temp_c for block in around])).sparams
    worst = np.zeros((freq_hz.size, 4))
    for block, circuit in zip(around, simulated, strict=True):
        for reference in (block, SParameters(block.temp_c, freq_hz, export.model.s(freq_hz, block.temp_c))):
            columns = _distance(circuit.s[np.searchsorted(data_hz, reference.freq_hz)], reference).reshape(-1, 4).T
            worst = np.maximum(worst, np.transpose([np.interp(freq_hz, reference.freq_hz, row) for row in columns]))
    between = 10 ** ((export.model.expected_error.gain_db or 0) / 20) - 1
    return worst.reshape(-1, 2, 2) + np.array([[0, 0], [between, 0]])


def _distance(s: Array, reference: SParameters) -> Array:
    """Zero where nothing was measured."""
    in_magnitude = abs(abs(s) - abs(reference.s))
    distance = abs(s - reference.s) if reference.has_phase else in_magnitude
    distance[:, 1, 0] = in_magnitude[:, 1, 0]  # no figure depends on its phase
    return np.nan_to_num(distance / _scale(s))


def _scale(s: Array) -> Array:
    """An error of S21 is relative, and one of S12 counts as loop gain, so that both carry over to another gain."""
    scale = np.ones(s.shape)
    scale[..., 1, 0] = np.maximum(abs(s[..., 1, 0]), 1e-20)
    scale[..., 0, 1] = 1 / np.maximum(scale[..., 1, 0], 1)
    return scale


def _around(block: SParameters, freq_hz: Array) -> SParameters:
    first, last = np.searchsorted(block.freq_hz, [freq_hz[0], freq_hz[-1]])
    return block.take(slice(max(first - 1, 0), last + 1))
