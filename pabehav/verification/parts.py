"""What a design is made of: exports, which are simulated, and Touchstone parts, which are looked up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from pabehav import completion, metrics, readers, surrogates
from pabehav.causality.delay import transmission_factor
from pabehav.dataset import Array, Dataset, NoiseParameters, SParameters
from pabehav.errors import InputError
from pabehav.exports.manifest import FILE_NAME, Manifest
from pabehav.interpolation import decibel, interpolate, polar
from pabehav.simulators import Noise, SmallSignal, TwoPort, measure
from pabehav.simulators.programs import Simulator
from pabehav.verification.validated import failed_figures

PASSIVE_GAIN_DB = 0.5  # a measured cable can ripple above 0 dB
UNSTATED_TEMP_C = 25.0


@dataclass(frozen=True, eq=False)
class Export:
    """The written circuit, and the saved model for its ranges and data."""

    label: str
    trise_c: float
    model: surrogates.Model
    circuit: TwoPort
    transmission_delay_s: tuple[float, float]  # that the circuit adds to S21 and to S12
    failed: Mapping[str, str]  # by figure, what its own validation found wrong

    @cached_property
    def data(self) -> Dataset:
        """At the export's reference planes."""
        return self.model.data.delayed(self.model.port_delay_s)

    @cached_property
    def completed(self) -> Dataset:
        return completion.complete(self.data)

    @cached_property
    def sparams(self) -> tuple[SParameters, ...]:
        """As measured; without any, the gain at the low end of the power sweep."""
        return self.data.sparams or self.gain_sparams

    @cached_property
    def gain_sparams(self) -> tuple[SParameters, ...]:
        """As measured, and at the power sweep's further temperatures the gain at its low end."""
        blocks = {block.temp_c: block for block in self.data.sparams}
        only_gain = np.array([[np.nan, np.nan], [1, np.nan]])
        for block in self.completed.sparams if set(self.data.temps_c) - set(blocks) else ():
            blocks.setdefault(block.temp_c, replace(block, s=block.s * only_gain, has_phase=False))
        return tuple(blocks[temp_c] for temp_c in self.data.temps_c)

    def s(self, temps_c: Array, freq_hz: Array) -> Array:
        """Simulated, with the circuit's extra delay taken out."""
        return simulated_s(self.two_port(), temps_c, freq_hz) / transmission_factor(freq_hz, self.transmission_delay_s)

    def modelled_s(self, temp_c: float, freq_hz: Array) -> Array:
        return self.model.s(freq_hz, temp_c + self.trise_c)

    def noise(self, temps_c: Array, freq_hz: Array) -> Sequence[NoiseParameters]:
        return measure(self.two_port(), Noise(freq_hz, temps_c)).noise if self.model.has_noise else ()

    def two_port(self) -> TwoPort:
        return replace(self.circuit, parameters={"trise": self.trise_c})


@dataclass(frozen=True, eq=False)
class TouchstonePart:
    """A linear part. Without a temperature of its own, it is the same at every one."""

    label: str
    trise_c: float
    data: Dataset

    @property
    def sparams(self) -> tuple[SParameters, ...]:
        return self.data.sparams

    gain_sparams = sparams

    def s(self, temps_c: Array, freq_hz: Array) -> Array:
        return looked_up_s(self.sparams, temps_c + self.trise_c, freq_hz)

    def modelled_s(self, temp_c: float, freq_hz: Array) -> Array:
        return self.s(np.array([temp_c]), freq_hz)[0]

    def noise(self, temps_c: Array, freq_hz: Array) -> Sequence[NoiseParameters]:
        if not (blocks := self.data.noise):
            return ()
        tables = [[np.interp(freq_hz, b.freq_hz, each) for each in (b.nfmin_db, b.gamma_opt, b.rn_ohm)] for b in blocks]
        rows = interpolate([[block.temp_c for block in blocks]], np.array(tables), [temps_c + self.trise_c])
        return [
            NoiseParameters(t, freq_hz, row[0].real, row[1], row[2].real) for t, row in zip(temps_c, rows, strict=True)
        ]


Part = Export | TouchstonePart


def is_export(path: Path) -> bool:
    return (path / FILE_NAME).is_file()


def is_passive(part: Part) -> bool:
    return max(np.nanmax(metrics.db(block.s[:, 1, 0])) for block in part.sparams) <= PASSIVE_GAIN_DB


def load_part(path: Path, simulator: Simulator) -> Part:
    if not is_export(path):
        return _load_table(path)
    manifest = Manifest.load(path)
    circuits = manifest.paths(simulator.circuit_kind)
    if not circuits:
        raise InputError(
            f"{path} has no circuit for {simulator.title}. Export it with --format {simulator.export_format}."
        )
    model = surrogates.load(path / manifest.paths("model")[0])
    circuit = TwoPort.from_file(path / circuits[0], manifest.name)
    failed = failed_figures(path, manifest, circuits[0])
    return Export(str(path), 0.0, model, circuit, manifest.transmission_delay_s, failed)


def simulated_s(two_port: TwoPort, temps_c: Array, freq_hz: Array) -> Array:
    """(temperatures, frequencies, 2, 2)."""
    return np.array([block.s for block in measure(two_port, SmallSignal(freq_hz, temps_c)).sparams])


def looked_up_s(sparams: Sequence[SParameters], temps_c: Array, freq_hz: Array) -> Array:
    """Linear in magnitude and phase along frequency, then in dB and phase along temperature."""
    by_temperature = np.array([interpolate([block.freq_hz], block.s, [freq_hz], polar) for block in sparams])
    return interpolate([[block.temp_c for block in sparams]], by_temperature, [temps_c], decibel)


def known_points(part: Part) -> Array:
    """Rows of the design's temperature and the frequency, wherever something is measured or stated."""
    records = [record for record in (*part.gain_sparams, *part.data.noise, part.data.datasheet) if record]
    points = np.concatenate([np.transpose(np.broadcast_arrays(each.temp_c, each.freq_hz)) for each in records])
    return np.column_stack([np.nan_to_num(points[:, 0], nan=UNSTATED_TEMP_C) - part.trise_c, points[:, 1]])


def _load_table(path: Path) -> TouchstonePart:
    if not path.exists():
        raise InputError(f"{path} does not exist. Give a folder that `pabehav export -o` wrote, or a Touchstone part.")
    data = readers.read((path, UNSTATED_TEMP_C) if path.suffix.lower() in (".s2p", ".ts") else path)
    if not data.sparams or not all(block.has_phase and np.isfinite(block.s).all() for block in data.sparams):
        raise InputError(f"{path} lacks some of its four S-parameters, or their phase. Export it, and give the export.")
    return TouchstonePart(str(path), 0.0, data)
