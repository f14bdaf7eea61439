"""The error that the data itself forces on any export. It is found from the data alone."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import maximum_filter1d

from pabehav.bands import Bands, into_band
from pabehav.dataset import S_INDEX, Z0_OHM, Array, Dataset, NoiseParameters, PowerSweep, SParameters
from pabehav.health.causality import CausalityFloor, reflection_floors
from pabehav.health.scatter import scatter
from pabehav.health.sweeps import gap_db
from pabehav.metrics import db, noise_figure_db, small_signal_gain_db
from pabehav.validation.differences import NOISE_SOURCES

FEWEST_POINTS = 12  # to tell noise from shape
NEIGHBOURS = 61  # a level from a few differences is itself uncertain, so the highest nearby counts
NOISY = "The data is that noisy there, and the export follows its trend. Measure with more averaging, or narrow --band."
NOT_CAUSAL = (
    "The measured reflection is not causal, as after de-embedding a fixture too far, so no circuit can match it. "
    "Use the tables for a linear line-up, or export with --port-delay auto."
)
NOT_PHYSICAL = (
    "No real two-port has these noise parameters: NFmin is too high for Rn. The export keeps their noise figure from "
    "50 ohm. Check the unit of Rn, or measure again."
)
DISAGREEING = (
    "The sweep's low-power gain disagrees with the S-parameters, and the export follows the sweep only in compression. "
    "Correct the sweep with --input-loss or --output-loss."
)


@dataclass(frozen=True)
class Floors:
    """Each is worked out only when a limit is passed, and only at those points."""

    data: Dataset
    bands_hz: Bands

    def of_table(self, quantity: str, where: Array) -> tuple[Array, str]:
        if quantity.startswith("pout") and self.data.sweep:
            return self._driven(quantity, where, self.data.sweep)
        blocks = [self._in_band(block) for block in (self.data.noise if quantity == "nf_db" else self.data.sparams)]
        count = sum(len(block.freq_hz) for block in blocks)
        floors, impossible_db = np.zeros((2, len(where)))
        for block in blocks:
            if (own := where[:, 0] == block.temp_c).any():
                floors[own] = np.interp(where[own, 1], block.freq_hz, _noise_peak(quantity, block, count))
                if isinstance(block, NoiseParameters):
                    impossible_db[own] = np.interp(where[own, 1], block.freq_hz, _impossible_db(block))
        return np.maximum(floors, impossible_db), NOT_PHYSICAL if (impossible_db > floors).any() else NOISY

    def of_circuit(self, quantity: str, where: Array) -> tuple[Array, str]:
        floors, cause = self.of_table(quantity, where)
        causality = self._causality.get(quantity) if quantity in ("s11", "s22") else None
        if causality is None:
            return floors, cause
        return np.maximum(floors, causality.error), NOT_CAUSAL if causality.error > floors.min() else cause

    def _in_band(self, block: SParameters | NoiseParameters) -> SParameters | NoiseParameters:
        """A stop band's noise or a steep skirt says nothing of the band."""
        distance_hz = abs(block.freq_hz - into_band(block.freq_hz, self.bands_hz))
        return block.take(distance_hz <= np.sort(distance_hz)[:FEWEST_POINTS][-1])

    @cached_property
    def _causality(self) -> dict[str, CausalityFloor]:
        return reflection_floors(self.data, self.bands_hz)

    def _driven(self, quantity: str, where: Array, sweep: PowerSweep) -> tuple[Array, str]:
        noise, gaps_db = np.zeros((2, len(where)))
        for curve in sweep.curves():
            if not (own := (where[:, 0] == curve.temp_c[0]) & (where[:, 1] == curve.freq_hz[0])).any():
                continue
            if quantity == "pout_deg" and curve.phase_deg is not None:
                trace = np.unwrap(curve.phase_deg, period=360)
            else:
                trace, gaps_db[own] = curve.gain_db, self._gap_db(curve, where[own, 2])
            noise[own] = np.interp(where[own, 2], curve.pin_dbm, _peak(curve.pin_dbm, trace, len(sweep.pin_dbm)))
        return noise + gaps_db, DISAGREEING if gaps_db.max() > noise.max() else NOISY

    def _gap_db(self, curve: PowerSweep, pins_dbm: Array) -> Array:
        """Between the curve and the S-parameters. It excuses nothing once the curve is compressed."""
        compression_db = small_signal_gain_db(curve) - np.interp(pins_dbm, curve.pin_dbm, curve.gain_db)
        return np.nan_to_num(abs(gap_db(self.data, curve))) * (compression_db < 1)


def _noise_peak(quantity: str, block: SParameters | NoiseParameters, count: int) -> Array:
    if isinstance(block, NoiseParameters):
        return np.max([_peak(block.freq_hz, trace, count) for trace in noise_figure_db(block, NOISE_SOURCES)], axis=0)
    gain = block.s[:, 1, 0]
    if quantity == "s21_db":
        return _peak(block.freq_hz, db(gain), count)
    if quantity == "s21_deg":
        return _peak(block.freq_hz, np.degrees(np.unwrap(np.angle(np.nan_to_num(gain)))), count)
    trace = block.s[:, *S_INDEX[quantity]]
    return _peak(block.freq_hz, trace if block.has_phase else abs(trace), count) * (
        abs(gain) if quantity == "s12" else 1
    )


def _impossible_db(noise: NoiseParameters) -> Array:
    """How far NFmin lies above the bound of every real two-port, Fmin <= 1 + 4 Rn Gopt."""
    conductance = ((1 - noise.gamma_opt) / (1 + noise.gamma_opt)).real / Z0_OHM
    return np.maximum(noise.nfmin_db - 10 * np.log10(1 + 4 * noise.rn_ohm * conductance), 0)


def _peak(axis: Array, trace: Array, count: int) -> Array:
    """The largest of `count` Gaussian samples with this trace's local scatter."""
    in_rms = np.sqrt(np.log(2 * count) * (1 if np.iscomplexobj(trace) else 2))
    return in_rms * maximum_filter1d(scatter(axis, trace), NEIGHBOURS)
