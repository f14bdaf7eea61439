"""A trained amplifier: S-parameters and noise at any frequency, temperature and drive."""

from dataclasses import dataclass, replace
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from pabehav.bands import in_band
from pabehav.dataset import S_INDEX, Z0_OHM, Array, Dataset, NoiseParameters, delay_factor, delayed_noise
from pabehav.errors import InputError
from pabehav.metrics import KELVIN_AT_0C, db
from pabehav.serialising import added
from pabehav.surrogates import model_file
from pabehav.surrogates.compression import Compression
from pabehav.surrogates.kinds import KINDS
from pabehav.surrogates.noise import noise_parameters
from pabehav.surrogates.small_signal import SmallSignal, as_complex
from pabehav.surrogates.surface import Surface
from pabehav.units import format_band, format_freq

if TYPE_CHECKING:
    import skrf

Range = tuple[float, float]
BLOCK_POINTS = 16384  # long lists go through in blocks that stay in the processor's cache


@dataclass(frozen=True)
class ExpectedError:
    """The worst error to expect in band between the measured temperatures; None where there are too few to tell."""

    gain_db: float | None = None
    phase_deg: float | None = None
    pout_db: float | None = None

    def __str__(self) -> str:
        """The words that follow "Expected error at an unmeasured temperature:"."""
        parts = [] if self.gain_db is None else [f"S21 within {self.gain_db:.2g} dB and {self.phase_deg:.2g} deg"]
        parts += [] if self.pout_db is None else [f"Pout within {self.pout_db:.2g} dB"]
        return ", ".join(parts) or "too few temperatures to tell (it takes four, well spread)"


@dataclass(frozen=True, eq=False)
class Model:
    data: Dataset  # as read
    kind: str  # as asked for; `auto` chooses for each surface
    band_hz: Range
    temp_range_c: Range
    pin_range_dbm: Range | None
    small_signal: SmallSignal
    compression: Compression | None
    noise_surface: Surface | None
    from_datasheet: bool
    has_phase: bool  # small-signal phase was measured
    expected_error: ExpectedError
    history: dict[str, Array]  # for each surface, the mean squared error in units of noise and tolerance, by step
    notes: tuple[str, ...]
    port_delay_s: tuple[float, float] = (0.0, 0.0)
    stop_bands_hz: tuple[Range, ...] = added(())  # between the pass bands, within `band_hz`

    @property
    def bands_hz(self) -> tuple[Range, ...]:
        """Each pass band, ascending. `band_hz` is their outer pair."""
        edges_hz = [self.band_hz[0], *chain(*self.stop_bands_hz), self.band_hz[1]]
        return tuple(zip(edges_hz[::2], edges_hz[1::2], strict=True))

    @property
    def freq_range_hz(self) -> Range:
        return self.small_signal.s21.freq_axis.range_hz

    @property
    def linear_only(self) -> bool:
        return self.compression is None

    @property
    def has_am_pm(self) -> bool:
        return self.compression is not None and self.compression.s21.quantities == 2

    @property
    def sweep_range_hz(self) -> Range | None:
        return None if self.compression is None else self.compression.s21.freq_axis.range_hz

    @property
    def has_noise(self) -> bool:
        return self.noise_surface is not None

    @property
    def noise_range_hz(self) -> Range | None:
        return None if self.noise_surface is None else self.noise_surface.freq_axis.range_hz

    @property
    def description(self) -> str:
        """Such as "gain by PSO-ELM (11 neurons, degree 3 in temperature); linear only"."""
        gain = f"gain by {_describe(self.small_signal.s21)}"
        if self.compression is None:
            return f"{gain}; linear only"
        origin = "datasheet-derived " if self.from_datasheet else ""
        return f"{gain}; {origin}compression by {_describe(self.compression.s21)}"

    def s(self, freq_hz: ArrayLike, temp_c: ArrayLike, pin_dbm: ArrayLike | None = None) -> Array:
        """Complex S, shape (..., 2, 2); the arguments broadcast. Beyond the frequency range it holds the edge."""
        given = [np.asarray(each, dtype=float) for each in (freq_hz, temp_c, pin_dbm) if each is not None]
        s = np.empty((*np.broadcast(*given).shape, 2, 2), dtype=complex)
        if s.ndim != 3:  # on a grid, each network runs only over the axes that it depends on
            self._fill(s, *given)
            return s
        for start in range(0, len(s), BLOCK_POINTS):
            rows = slice(start, start + BLOCK_POINTS)
            self._fill(s[rows], *(each[rows] if each.size > 1 else each for each in given))
        return s

    def top_pin_dbm(self, freq_hz: ArrayLike, temp_c: ArrayLike) -> Array:
        """The drive where the sweep ends and saturation is assumed; outside the sweep, that of the same output."""
        if self.compression is None:
            raise InputError("The model is linear only. Train it with a power sweep or datasheet numbers.")
        top, gain = self.compression.top_pin, self.small_signal.s21
        swept = np.clip(freq_hz, *top.freq_axis.range_hz), np.clip(temp_c, *top.temp_range_c)
        return (top(*swept) + gain(*swept) - gain(freq_hz, temp_c))[..., 0]

    def noise(self, freq_hz: ArrayLike, temp_c: float) -> NoiseParameters:
        """At one temperature. Beyond `noise_range_hz` it holds the edge."""
        if self.noise_surface is None:
            raise InputError("The model has no noise. Train it on files with noise parameters, or give a noise figure.")
        noise = noise_parameters(self.noise_surface, np.atleast_1d(freq_hz).astype(float), float(temp_c))
        return delayed_noise(noise, self.port_delay_s[0])

    def network(self, temp_c: float, freq_hz: ArrayLike | None = None, pin_dbm: float | None = None) -> "skrf.Network":
        """A scikit-rf two-port, by default on the data's own frequencies."""
        import skrf

        if freq_hz is None:
            grids = [block.freq_hz for block in self.data.sparams] or [self.data.sweep.freq_hz]  # type: ignore[union-attr]
            freq_hz = np.unique(np.clip(np.concatenate(grids), *self.freq_range_hz))
        freq_hz = np.atleast_1d(getattr(freq_hz, "f", freq_hz))  # a skrf.Frequency will do
        self._check(freq_hz, temp_c, pin_dbm)
        frequency = skrf.Frequency.from_f(freq_hz, unit="Hz")
        return skrf.Network(frequency=frequency, s=self.s(freq_hz, temp_c, pin_dbm), z0=Z0_OHM, name=f"{temp_c:g}C")

    def predict(self, freq_hz: ArrayLike, temp_c: ArrayLike, pin_dbm: ArrayLike | None = None) -> dict[str, Array]:
        """Columns in the arguments' broadcast shape. Without a drive, `pin_dbm` and `pout_dbm` are NaN."""
        self._check(freq_hz, temp_c, pin_dbm)
        s = self.s(freq_hz, temp_c, pin_dbm)
        given = {"temp_c": temp_c, "freq_hz": freq_hz, "pin_dbm": np.nan if pin_dbm is None else pin_dbm}
        columns = {name: np.broadcast_to(value, s.shape[:-2]).astype(float) for name, value in given.items()}
        for name, index in S_INDEX.items():
            columns |= {f"{name}_db": db(s[..., *index]), f"{name}_deg": np.angle(s[..., *index], deg=True)}
        return columns | {"pout_dbm": columns["pin_dbm"] + columns["s21_db"], "gain_db": columns["s21_db"].copy()}

    def with_port_delay(self, port_delay_s: tuple[float, float]) -> Self:
        """The same model seen through a matched line at each port, in place of any earlier one."""
        return replace(self, port_delay_s=(float(port_delay_s[0]), float(port_delay_s[1])))

    def save(self, path: str | PathLike[str]) -> None:
        model_file.write(self, Path(path))

    def _fill(self, s: Array, freq_hz: Array, temp_c: Array, pin_dbm: Array | None = None) -> None:
        for name in ("s11", "s12", "s22"):
            s[..., *S_INDEX[name]] = as_complex(getattr(self.small_signal, name)(freq_hz, temp_c))
        gain_db, phase_deg = self.small_signal.gain(freq_hz, temp_c)
        if pin_dbm is not None and self.compression is not None:
            drive_db = self.compression.drive_db(freq_hz, temp_c, pin_dbm + gain_db)
            change_db, change_deg = self.compression.gain_change(freq_hz, temp_c, drive_db)
            gain_db, phase_deg = gain_db + change_db, phase_deg + change_deg
            for name in ("s11", "s22"):
                if (surface := getattr(self.compression, name)) is not None:
                    change = self.compression.change(surface, freq_hz, temp_c, drive_db)
                    s[..., *S_INDEX[name]] = _driven_reflection(s[..., *S_INDEX[name]], change)
        s[..., 1, 0] = np.exp(np.log(10) / 20 * gain_db + 1j * np.radians(phase_deg))
        if any(self.port_delay_s):
            s *= delay_factor(freq_hz, self.port_delay_s)

    def _check(self, freq_hz: ArrayLike, temp_c: ArrayLike, pin_dbm: ArrayLike | None) -> None:
        outside = ~in_band(np.ravel(freq_hz), self.freq_range_hz)
        if outside.any():
            raise InputError(
                f"{format_freq(np.ravel(freq_hz)[outside][0])} is outside the model's data, "
                f"{format_band(self.freq_range_hz)}. Ask for a frequency in that range; a bare number is in Hz."
            )
        if not np.all(np.isfinite(np.asarray(temp_c)) & (np.asarray(temp_c) >= -KELVIN_AT_0C)):
            raise InputError("A temperature is not a number above absolute zero. Give it in degrees Celsius.")
        if pin_dbm is not None and not np.isfinite(np.asarray(pin_dbm)).all():
            raise InputError("An input power is not a number. Give it in dBm, or leave it out for small signal.")


def load(path: str | PathLike[str]) -> Model:
    return model_file.read(Model, Path(path), _try_out)


def _try_out(model: Model) -> None:
    point = model.band_hz, model.temp_range_c[0]
    with np.errstate(all="ignore"):
        values = [model.s(*point, 0.0), *([model.noise(*point).rn_ohm] if model.has_noise else [])]
    if not (all(np.isfinite(each).all() for each in values) and model.description):
        raise ValueError("it does not give numbers")


def _describe(surface: Surface) -> str:
    neurons = "-".join(map(str, surface.network.neurons))
    noun = "neuron" if neurons == "1" else "neurons"
    return f"{KINDS[surface.kind].label} ({neurons} {noun}, degree {surface.degree} in temperature)"


def _driven_reflection(small_signal: Array, change: Array) -> Array:
    if change.shape[-1] == 2:
        return small_signal + as_complex(change)
    return np.maximum(abs(small_signal) + change[..., 0], 0) * np.exp(1j * np.angle(small_signal))
