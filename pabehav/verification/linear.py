"""The design's small-signal response, with a bound on how far the data could put it elsewhere."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pabehav.dataset import Array
from pabehav.errors import InputError
from pabehav.verification.design import Design
from pabehav.verification.network import Interconnection
from pabehav.verification.part_errors import ErrorBounds, circuit_errors, data_errors
from pabehav.verification.parts import Export, looked_up_s, simulated_s


@dataclass(frozen=True, eq=False)
class Response:
    """Every array begins with (temperatures, frequencies)."""

    temps_c: Array
    freq_hz: Array
    wiring: Array  # see `network`
    stages: Sequence[Array]  # each part's S, without the delay that its circuit adds
    errors: Sequence[ErrorBounds]
    simulated: Array | None = None  # S of a netlist as a whole, which has that delay

    @cached_property
    def s(self) -> Array:
        return np.array([network.s for network, _ in self._by_temperature()])

    @cached_property
    def error(self) -> Array:
        """Of the magnitudes of S."""
        return np.array(
            [
                network.error([e.size for e in errors]) + network.turning_error([e.turn for e in errors])
                for network, errors in self._by_temperature()
            ]
        )

    @cached_property
    def complex_error(self) -> Array:
        """Of S itself, in any direction."""
        return np.array(
            [
                network.error(
                    [each.size + each.turn * abs(stage) for stage, each in zip(network.stages, errors, strict=True)]
                )
                for network, errors in self._by_temperature()
            ]
        )

    @cached_property
    def loads(self) -> Array:
        """The reflection that each part's output sees; the parts are the last axis."""
        return np.array([network.loads() for network, _ in self._by_temperature()])

    @cached_property
    def load_errors(self) -> Array:
        return np.array([network.load_errors([e.size for e in errors]) for network, errors in self._by_temperature()])

    @cached_property
    def sources(self) -> Array:
        return np.array([network.sources() for network, _ in self._by_temperature()])

    @property
    def gain_error_db(self) -> Array:
        gain = np.maximum(abs(self.s[..., 1, 0]), 1e-20)
        return -20 * np.log10(np.maximum(1 - self.error[..., 1, 0] / gain, 1e-5))

    def _by_temperature(self) -> Iterator[tuple[Interconnection, list[ErrorBounds]]]:
        """One at a time, since a long chain's matrices are large."""
        for row, wiring in enumerate(self.wiring):
            errors = [ErrorBounds(each.size[row], each.turn[row]) for each in self.errors]
            yield Interconnection(wiring, [stage[row] for stage in self.stages]), errors


def simulate(design: Design, temps_c: Array, freq_hz: Array) -> Response:
    """The parts are simulated one by one, which loses nothing in a linear circuit."""
    stages = {part: part.s(temps_c, freq_hz) for part in dict.fromkeys(design.parts)}
    errors = {
        part: circuit_errors(part, s, temps_c, freq_hz)
        if isinstance(part, Export)
        else data_errors(part, s, temps_c, freq_hz)
        for part, s in stages.items()
    }
    return Response(
        temps_c,
        freq_hz,
        design.wiring(temps_c, freq_hz),
        [stages[part] for part in design.parts],
        [errors[part] for part in design.parts],
        simulated_s(design.netlist, temps_c, freq_hz) if design.netlist else None,
    )


def from_data(design: Design, temps_c: Array, freq_hz: Array) -> Response:
    """The circuit is made stable beyond its band, so only the data can tell of stability."""
    stages = [looked_up_s(part.sparams, temps_c + part.trise_c, freq_hz) for part in design.parts]
    for part, stage in zip(design.parts, stages, strict=True):
        if np.isnan(stage).any():
            temp_c = temps_c[np.isnan(stage).any(axis=(1, 2, 3))][-1]
            raise InputError(
                f"{part.label} has a missing or faulty S-parameter around {temp_c:g} C. "
                "Give mu a narrower temp_c of its own."
            )
    errors = [data_errors(part, s, temps_c, freq_hz) for part, s in zip(design.parts, stages, strict=True)]
    return Response(temps_c, freq_hz, design.wiring(temps_c, freq_hz), stages, errors)
