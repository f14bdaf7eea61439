"""A harmonic at the design's output, from those that its stages make.

Each stage sends out its harmonic as it did into 50 ohm, and the parts after it pass that as their S-parameters at the
harmonic's frequency say. What a stage does with a harmonic that comes back is not measured: with G the reflection
that it sees there, and R the most that its own can be, its harmonic lies between

    1 / (1 + R |G|)    and    1 / (1 - R |G|)    times that into 50 ohm.

The phases between the stages' harmonics are not known either. Their powers are added, and the error reaches to the sum
of their amplitudes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from pabehav import metrics
from pabehav.dataset import Array
from pabehav.verification.design import Design
from pabehav.verification.envelope import DrivenState
from pabehav.verification.linear import Response
from pabehav.verification.network import Interconnection
from pabehav.verification.parts import Export
from pabehav.verification.stages import LARGEST_LOAD, StageErrors

OWN_REFLECTION = 0.9  # R
PASSED_DB = 1.0  # the error of a chain's or a netlist's gain at a harmonic


@dataclass(frozen=True, eq=False)
class HarmonicPaths:
    """From each part's output to the design's: the harmonic's gain over the fundamental's.

    Each is (temperatures, columns, parts).
    """

    order: int
    modelled: Array
    least: Array
    most: Array

    @classmethod
    def of(cls, design: Design, response: Response, order: int, load_mag: float, phases: int) -> Self:
        """The load may reflect as much of the harmonic as of the fundamental."""
        temps_c, harmonic_hz = response.temps_c, order * response.freq_hz
        s, passing = [], []
        for part, fundamental in zip(design.parts, response.stages, strict=True):
            s.append(np.array([part.modelled_s(temp_c, harmonic_hz) for temp_c in temps_c]))
            passing.append(s[-1].copy())
            if isinstance(part, Export) and not part.model.linear_only:
                s[-1][..., 1, 1] = passing[-1][..., 1, 1] = 0
                # Under drive a harmonic mixes with the fundamental, and so may pass as that does.
                passing[-1][..., 1, 0] = np.maximum(abs(s[-1][..., 1, 0]), abs(fundamental[..., 1, 0]))
        wiring, carrier = design.wiring(temps_c, harmonic_hz), Interconnection(response.wiring, response.stages)
        carried = abs(carrier.s[..., 1, 0, None]) / np.maximum(abs(carrier.outgoing[..., 1::2, 0]), 1e-30)
        network = Interconnection(wiring, s)
        modelled, most = (abs(each.outward[..., 1, 1::2]) for each in (network, Interconnection(wiring, passing)))
        seen = abs(np.diagonal(network.returned, 0, -2, -1)[..., 1::2]) + load_mag * np.minimum(modelled, 1) ** 2
        echo = OWN_REFLECTION * np.minimum(seen, LARGEST_LOAD)
        spread = 10 ** (PASSED_DB * (design.alone is None) / 20) / np.sqrt(1 - load_mag**2)
        paths = modelled, modelled / (1 + echo) / spread, np.maximum(modelled, most) / (1 - echo) * spread
        return cls(order, *(np.repeat(each / np.maximum(carried, 1e-30), phases, axis=1) for each in paths))

    def dbc(self, state: DrivenState) -> Array:
        return metrics.db(np.linalg.norm(self.sizes(state), axis=0))

    def sizes(self, state: DrivenState) -> list[Array]:
        """Of each stage's harmonic at the output, over the fundamental."""
        return [stage.harmonics[self.order] * self.modelled[..., stage.index] for stage in state.stages]

    def bounds_dbc(self, state: DrivenState, errors: Sequence[StageErrors]) -> Array:
        """The least for every case, and then the most."""
        least, most = [], []
        for stage, own in zip(state.stages, errors, strict=True):
            size = stage.harmonics[self.order]
            least.append(np.maximum(size - own.harmonic, 0) / stage.unknown_vswr * self.least[..., stage.index])
            most.append((size + own.harmonic) * stage.unknown_vswr * self.most[..., stage.index])
        total = np.sum(most, axis=0)
        uncancelled = np.max(np.array(least) - (total - np.array(most)), axis=0)
        return metrics.db(np.concatenate([np.maximum(uncancelled, 0), total]))
