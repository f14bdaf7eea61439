"""What a design is made of: exports, which are simulated, and Touchstone parts, which are looked up."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from pabehav import completion, metrics, readers, surrogates
from pabehav.axes import BIAS, ROUNDING
from pabehav.causality.delay import transmission_factor
from pabehav.completion.conditions import places_of, with_bias_everywhere
from pabehav.dataset import Array, Dataset, Measurements, NoiseParameters, PowerSweep, SParameters
from pabehav.errors import InputError
from pabehav.exports.manifest import FILE_NAME, Manifest
from pabehav.interpolation import decibel, interpolate, polar
from pabehav.simulators import Noise, SmallSignal, TwoPort, measure
from pabehav.simulators.programs import Simulator
from pabehav.verification.spec import Condition
from pabehav.verification.validated import Validated, read_validation

PASSIVE_GAIN_DB = 0.5  # a measured cable can ripple above 0 dB
UNSTATED_TEMP_C = 25.0
ADD_CURRENT = "Export it from a sweep with a current, or with --idq and --vdd."
CASE_POINTS = 2001  # at which the quiescent balance of heat is tabulated

Block = TypeVar("Block", SParameters, NoiseParameters)


def bias_of(record: SParameters | NoiseParameters | Measurements) -> Array:
    """Of a block, or of each row of a table; 0 without that axis."""
    return np.zeros(np.shape(record.temp_c)) + record.conditions.get(BIAS.name, 0.0)


@dataclass(frozen=True, eq=False)
class ModelData:
    """What a model was made from, at every bias, and at the export's reference planes."""

    model: surrogates.Model

    @cached_property
    def read(self) -> Dataset:
        return with_bias_everywhere(self.model.data.delayed(self.model.port_delay_s))

    @cached_property
    def completed(self) -> Dataset:
        return completion.complete(self.read)

    @cached_property
    def gain_sparams(self) -> tuple[SParameters, ...]:
        """As measured, and under the power data's further conditions the gain at its low end.

        Without S-parameters, loads around 50 ohm also tell S22.
        """
        has_s22 = not self.read.sparams and self.model.has_loads and not self.unswept_mag
        blocks, known = list(self.read.sparams), np.array([[np.nan, np.nan], [1, 1 if has_s22 else np.nan]])
        swept = [place for table in self.power_tables() for place in places_of(table.conditions)[0]]
        if further := [place for place in swept if place not in [block.conditions for block in blocks]]:
            derived = [block for block in self.completed.sparams if block.conditions in further]
            blocks += [replace(block, s=block.s * known, has_phase=has_s22) for block in derived]
        return Dataset(tuple(blocks)).sparams

    @cached_property
    def unswept_mag(self) -> float:
        """The least reflection of a load-pull that neither surrounds 50 ohm nor has a sweep there; otherwise 0."""
        pull = self.read.load_pull
        return 0.0 if pull is None or self.model.is_pulled(0j) else float(pull.load_mag.min())

    def power_tables(self, column: str = "pout_dbm") -> list[PowerSweep]:
        """The rows of the sweep and of the load-pull in which this was measured."""
        tables = [table for table in (self.read.sweep, self.read.load_pull) if table and column in table.columns]
        return [table.take(known) for table in tables if (known := np.isfinite(table.columns[column])).any()]

    def curves(self, column: str = "pout_dbm") -> list[PowerSweep]:
        """Into 50 ohm: as measured, or else as they follow from the load-pull or the datasheet."""
        sweep = self.read.sweep if self.read.sweep and not self.read.load_pull else self.completed.sweep
        if sweep is None or column not in sweep.columns:
            return []
        return list(sweep.take(np.isfinite(sweep.columns[column]) & (sweep.freq_hz > 0)).curves())


@dataclass(frozen=True, eq=False)
class Export:
    """The written circuit, and the saved model for its ranges and data, at one bias and on one heat sink.

    `temps_c` is always the design's ambient, and `case_c` the export's own temperature.
    """

    label: str
    trise_c: float
    source: ModelData
    circuit: TwoPort
    transmission_delay_s: tuple[float, float]  # that the circuit adds to S21 and to S12
    validated: Validated
    bias: float | None = None  # None without that axis
    sink_c_per_w: float = 0.0

    @property
    def model(self) -> surrogates.Model:
        return self.source.model

    @property
    def data(self) -> Dataset:
        return self.source.read

    @property
    def at_bias(self) -> dict[str, float]:
        """As keywords of the model, and as parameters of the circuit."""
        return {} if self.bias is None else {BIAS.name: self.bias}

    @property
    def sparams(self) -> tuple[SParameters, ...]:
        """As measured; without any, the gain at the low end of the power sweep."""
        return self.data.sparams or self.gain_sparams

    @property
    def gain_sparams(self) -> tuple[SParameters, ...]:
        return self.source.gain_sparams

    def is_at(self, biases: ArrayLike) -> Array:
        """Whether each of these, from `bias_of`, is its own bias."""
        return np.asarray(abs(np.asarray(biases) - (self.bias or 0.0)) <= ROUNDING)

    def case_c(self, temps_c: ArrayLike) -> Array:
        """Without drive: the lowest solution of  case = ambient + trise + sink Pdiss(case),  which it warms up to."""
        sink_foot_c = np.add(temps_c, self.trise_c)
        if not self.sink_c_per_w:
            return np.asarray(sink_foot_c)
        case_c, foot_c = self._balance_c
        return np.asarray(np.interp(sink_foot_c, foot_c, case_c) + sink_foot_c - np.clip(sink_foot_c, *foot_c[[0, -1]]))

    def ambient_c(self, case_c: ArrayLike) -> Array:
        """The inverse of `case_c`."""
        heating_c = self.sink_c_per_w * self.quiescent(case_c)["pdiss_w"] if self.sink_c_per_w else 0.0
        return np.asarray(np.subtract(case_c, self.trise_c) - heating_c)

    def quiescent(self, case_c: ArrayLike) -> dict[str, Array]:
        return self.evaluate(self.model.band_hz[0], case_c)

    def evaluate(
        self, freq_hz: ArrayLike, case_c: ArrayLike, pin_dbm: ArrayLike | None = None, load: ArrayLike | None = None
    ) -> dict[str, Array]:
        return self.model.evaluate(freq_hz, case_c, pin_dbm, load=load, bias=self.bias)

    def s(self, temps_c: Array, freq_hz: Array) -> Array:
        return self.s_at_case(self.case_c(temps_c), freq_hz)

    def s_at_case(self, case_c: Array, freq_hz: Array) -> Array:
        """Simulated, with the circuit's extra delay taken out."""
        return simulated_s(self.two_port(), case_c, freq_hz) / transmission_factor(freq_hz, self.transmission_delay_s)

    def modelled_s(self, temp_c: ArrayLike, freq_hz: Array) -> Array:
        return self.model.s(freq_hz, self.case_c(temp_c), bias=self.bias)

    def noise(self, temps_c: Array, freq_hz: Array) -> Sequence[NoiseParameters]:
        return measure(self.two_port(), Noise(freq_hz, self.case_c(temps_c))).noise if self.model.has_noise else ()

    def two_port(self, rise_c: float = 0.0) -> TwoPort:
        """With its case this far over the simulator's temperature."""
        return replace(self.circuit, parameters={"trise": rise_c, **self.at_bias})

    @cached_property
    def _balance_c(self) -> tuple[Array, Array]:
        """Case temperatures, and the temperature at the sink's foot at which each is first reached."""
        axis = self.model.temp_axis
        case_c = np.linspace(axis.range[0] - axis.reach, axis.range[1] + axis.reach, CASE_POINTS)
        return case_c, np.maximum.accumulate(self.ambient_c(case_c) + self.trise_c)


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
    bias = None
    sink_c_per_w = 0.0

    def case_c(self, temps_c: ArrayLike) -> Array:
        return np.asarray(np.add(temps_c, self.trise_c))

    def ambient_c(self, case_c: ArrayLike) -> Array:
        return np.asarray(np.subtract(case_c, self.trise_c))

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


def is_nearest(part: Part, temps_c: Array, biases: Array) -> Array:
    """Whether each point has, of all at its temperature, the bias that is nearest to the part's."""
    distance, nearest = abs(biases - (part.bias or 0.0)), np.zeros(len(biases), bool)
    for temp_c in np.unique(temps_c):
        own = temps_c == temp_c
        nearest[own] = biases[own] == biases[own][distance[own].argmin()]
    return nearest


def nearest_blocks(part: Part, blocks: Sequence[Block]) -> list[Block]:
    """One for each temperature."""
    temps_c, biases = np.array([block.temp_c for block in blocks]), np.array([bias_of(block) for block in blocks])
    return list(compress(blocks, is_nearest(part, temps_c, biases)))


def measured_blocks(export: Export, blocks: Sequence[Block], temp_c: Condition) -> list[Block]:
    """Those at the export's bias, and at these temperatures of the design."""
    return [block for block in blocks if export.is_at(bias_of(block)) and temp_c.holds(export.ambient_c(block.temp_c))]


def has_current(part: Part) -> bool:
    return isinstance(part, Export) and part.model.has_current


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
    validated = read_validation(path, manifest, circuits[0])
    bias = model.bias_axis.default if model.bias_axis else None
    return Export(str(path), 0.0, ModelData(model), circuit, manifest.transmission_delay_s, validated, bias)


def simulated_s(two_port: TwoPort, temps_c: Array, freq_hz: Array) -> Array:
    """(temperatures, frequencies, 2, 2)."""
    return np.array([block.s for block in measure(two_port, SmallSignal(freq_hz, temps_c)).sparams])


def looked_up_s(sparams: Sequence[SParameters], temps_c: Array, freq_hz: Array) -> Array:
    """Linear in magnitude and phase along frequency, then in dB and phase along temperature."""
    by_temperature = np.array([interpolate([block.freq_hz], block.s, [freq_hz], polar) for block in sparams])
    return interpolate([[block.temp_c for block in sparams]], by_temperature, [temps_c], decibel)


def data_s(part: Part, temps_c: Array, freq_hz: Array) -> Array:
    """Looked up at each measured bias, and then in dB and phase between those."""
    biases = np.unique([bias_of(block) for block in part.sparams])

    def at_row(row: Array) -> Array:
        return looked_up_s([b for b in part.sparams if bias_of(b) == biases[row]], part.case_c(temps_c), freq_hz)

    return interpolate([biases], at_row, [part.bias or 0.0], decibel)


def known_points(part: Part) -> Array:
    """Rows of the design's temperature and the frequency, wherever something is measured or stated."""
    records = [record for record in (*part.gain_sparams, *part.data.noise, part.data.datasheet) if record]
    points = np.concatenate([np.transpose(np.broadcast_arrays(each.temp_c, each.freq_hz)) for each in records])
    return np.column_stack([part.ambient_c(np.nan_to_num(points[:, 0], nan=UNSTATED_TEMP_C)), points[:, 1]])


def _load_table(path: Path) -> TouchstonePart:
    if not path.exists():
        raise InputError(f"{path} does not exist. Give a folder that `pabehav export -o` wrote, or a Touchstone part.")
    data = readers.read((path, UNSTATED_TEMP_C) if path.suffix.lower() in (".s2p", ".ts") else path)
    if not data.sparams or not all(block.has_phase and np.isfinite(block.s).all() for block in data.sparams):
        raise InputError(f"{path} lacks some of its four S-parameters, or their phase. Export it, and give the export.")
    return TouchstonePart(str(path), 0.0, data)
