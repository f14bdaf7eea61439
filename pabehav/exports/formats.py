"""Which files make up each format: where each goes, which template prints it, and what that template is given."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from pabehav import __version__
from pabehav.axes import BIAS, TEMPERATURE, Conditions
from pabehav.circuit.synthesis import Circuit
from pabehav.exports import baseband, benches, header, netlists, tables
from pabehav.exports.dialects import DIALECTS
from pabehav.exports.grids import Grids, grid_points, power_error_db
from pabehav.exports.manifest import File, dc_name
from pabehav.exports.options import Options
from pabehav.primitives import Parameter, Primitive
from pabehav.surrogates import Model

SCRIPT = File("script")


@dataclass(frozen=True)
class Output:
    path: str
    template: str
    file: File = SCRIPT
    context: dict[str, Any] = field(default_factory=dict)  # beyond `Job.context`
    further: tuple[dict[str, Any], ...] = ()  # the template is printed once more for each, into the same file


@dataclass(frozen=True)
class Job:
    model: Model
    circuit: Circuit | None
    options: Options
    grids: Grids

    @cached_property
    def context(self) -> dict[str, Any]:
        """What every template receives."""
        model = self.model
        return {
            "name": self.options.name,
            "version": __version__,
            "header": self.header(),
            "band_hz": model.band_hz,
            "temp_range_c": model.temp_range_c,
            "reach_c": TEMPERATURE.reach if len(self.grids.temps_c) > 1 else 0.0,
            "port_delay_s": model.port_delay_s,
            "linear_only": model.linear_only,
            "has_noise": model.has_noise,
            "has_loads": bool(self.grids.load_mags.size),
            "bias": header.bias_facts(model),
            "grids": self.grids,
            "s": model.s,
        }

    @cached_property
    def table_context(self) -> dict[str, Any]:
        return {
            "header": self.header(*self.extrapolated(self.grids.table_axes)),
            "tables": [tables.table(self.model, self.grids, point) for point in grid_points(self.grids.table_axes)],
            "power_tables": tables.power_tables(self.model, self.grids),
            "loaded_curves": tables.loaded_curves(self.model, self.grids),
        }

    @cached_property
    def bench(self) -> benches.Bench:
        return benches.bench(self.model, self.fitted, self.grids)

    @property
    def fitted(self) -> Circuit:
        if self.circuit is None:
            raise ValueError(f"The formats {self.options.formats} need a circuit.")
        return self.circuit

    @cached_property
    def modules(self) -> dict[str, tuple[Primitive, ...]]:
        """The circuits by name: the two-port, and the one with a supply pin if the model has a current."""
        name, with_supply = self.options.name, self.fitted.dc_primitives
        return {name: self.fitted.primitives} | ({dc_name(name): with_supply} if with_supply else {})

    def circuit_header(self, module: str) -> list[str]:
        errors = header.further_errors(self.model, self.fitted.record.errors)
        return self.header(*self.fitted.notes, *errors, *header.of_module(self.model, module, self.modules[module]))

    def header(self, *notes: str) -> list[str]:
        return header.lines(self.model, self.options.name, notes)

    def extrapolated(self, conditions: Conditions) -> list[str]:
        outside = [axis for axis in self.model.axes if not axis.covers(*np.ravel(conditions[axis.name]))]
        measured = {TEMPERATURE.name: "temperatures", BIAS.name: "biases"}
        return [f"EXTRAPOLATED: this file has values outside the measured {measured[axis.name]}." for axis in outside]


def signed(value: float) -> str:
    """`m40` or `p27.5`: a hyphen in a file name is not always read as a sign."""
    return f"{'m' if value < 0 else 'p'}{abs(value):.12g}"


def _touchstone_set(job: Job, folder: str, pin_dbm: float | None = None) -> Iterator[Output]:
    drive, notes = "", []
    if pin_dbm is not None:
        drive, notes = f"_{signed(pin_dbm)}dBm", [f"Large-signal values, with {pin_dbm:g} dBm available at port 1."]
        if job.model.pin_range_dbm and pin_dbm > job.model.pin_range_dbm[1]:
            notes.append("EXTRAPOLATED: that drive is above the sweep.")
    bias = header.bias_facts(job.model)
    for point in grid_points(job.grids.touchstone_axes):
        temp_c, own_bias = point[TEMPERATURE.name], point.get(BIAS.name)
        context = {
            "table": tables.table(job.model, job.grids, point, pin_dbm),
            "header": job.header(*notes, *job.extrapolated(point)),
        }
        level = f"_{signed(point[BIAS.name]).removeprefix('p')}{bias.unit}" if bias else ""
        path = f"{folder}/{job.options.name}{drive}{level}_{signed(temp_c)}C.s2p"
        yield Output(path, "touchstone/table.s2p.j2", File("touchstone", temp_c, pin_dbm, bias=own_bias), context)


def _touchstone(job: Job) -> Iterator[Output]:
    yield from _touchstone_set(job, "touchstone")
    for pin_dbm in sorted(set(map(float, job.options.pins_dbm))):
        yield from _touchstone_set(job, f"touchstone/pin_{signed(pin_dbm)}dBm", pin_dbm)


def _modules(job: Job, folder: str) -> Iterator[Output]:
    for (name, primitives), kind in zip(job.modules.items(), ("veriloga", "veriloga_dc"), strict=False):
        context = {"name": name, "header": job.circuit_header(name), **netlists.veriloga_context(primitives)}
        yield Output(f"{folder}/{name}.va", "veriloga/circuit.va.j2", File(kind), context)


def _veriloga(job: Job) -> Iterator[Output]:
    yield from _modules(job, "veriloga")
    context = baseband.context(job.model, job.bench.carrier_hz)
    yield Output(
        f"veriloga/{job.options.name}_baseband.va",
        "veriloga/baseband.va.j2",
        File("baseband", has_memory=True),
        context,
    )


def _spice(job: Job) -> Iterator[Output]:
    name, *others = job.modules
    for dialect in DIALECTS:
        contexts = {
            module: {"name": module, **netlists.spice_context(primitives, dialect)}
            for module, primitives in job.modules.items()
        }
        context = contexts[name] | {"header": job.circuit_header(name), "bench": job.bench}
        further = tuple(
            contexts[module] | {"header": header.plain(header.of_module(job.model, module, job.modules[module]))}
            for module in others
        )
        yield Output(f"spice/{name}.{dialect}.lib", "spice/circuit.lib.j2", File(dialect), context, further)
        yield Output(f"spice/{name}_bench.{dialect}.cir", "spice/bench.cir.j2", context=context)
    for module, primitives in job.modules.items():
        context = {"subcircuit": module, **netlists.spice_context(primitives, "ltspice")}
        yield Output(f"spice/{module}.asy", "spice/symbol.asy.j2", context=context)


def _ads_tables(job: Job) -> Iterator[Output]:
    stem = f"ads/circuit/data/{job.options.name}"
    indexed = list(_touchstone_set(job, "ads/circuit/data"))  # its own copy, so that the kit can be moved alone
    yield from indexed
    places = (each.file.temp_c if each.file.bias is None else (each.file.temp_c, each.file.bias) for each in indexed)
    files = {place: output.path.rpartition("/")[2] for place, output in zip(places, indexed, strict=True)}
    yield Output(f"{stem}.dscr", "ads/index.dscr.j2", File("dscr"), {**job.table_context, "touchstone_files": files})
    yield Output(f"{stem}.mdf", "ads/table.mdf.j2", File("mdif"), job.table_context)
    yield Output(f"{stem}_s2p.mdf", "ads/s2p.mdf.j2", File("s2pmdif"), job.table_context)
    if not job.model.linear_only:
        note = f"Linear interpolation under drive adds up to {power_error_db(job.model, job.grids):.3f} dB."
        notes = note, *job.extrapolated(job.grids.power_conditions)
        context = job.table_context | {"header": job.header(*notes, *header.of_power_table(job.model))}
        yield Output(f"{stem}_power.mdf", "ads/power.mdf.j2", File("power"), context)
        context = context | {"header": job.header(*notes)}
        yield Output(f"{stem}.p2d", "ads/amplifier.p2d.j2", File("p2d"), context)
        yield Output(f"{stem}.s2d", "ads/amplifier.s2d.j2", File("s2d"), context)


def _ads_parts(job: Job) -> dict[str, dict[str, Any]]:
    """The kit's components, with their parameters' defaults."""
    heated = {"trise": 0.0} | {axis.name: axis.default for axis in job.model.axes[1:]}
    tuned = heated | {"carrier": job.bench.carrier_hz}
    parts = {
        "circuit": ("Verilog-A circuit model, for any analysis", heated),
        "table": ("Small signal, from the generalized MDIF table", heated),
        "s2pmdif": ("Small signal, from the S2PMDIF table", heated),
        "dscr": ("Small signal, from the nearest Touchstone file", heated),
    }
    if not job.model.linear_only:
        load = {"load_mag": 0.0, "load_deg": 0.0} if job.grids.load_mags.size else {}
        label = f"Linear two-port at a stated carrier{', load' if load else ''} and drive"
        parts["power"] = (label, tuned | {"pin_dbm": job.bench.pins_dbm[0]} | load)
        parts["p2d"] = ("One carrier with compression, from the P2D table", tuned)
        parts["s2d"] = ("One carrier with compression, from the S2D table", tuned)
    cell, pins = job.options.name.lower(), netlists.pins(job.fitted.primitives)
    found = {
        part: {"label": label, "parameters": parameters, "pins": pins, "netlisted_as": f"{cell}_{part}"}
        for part, (label, parameters) in parts.items()
    }
    if primitives := job.fitted.dc_primitives:  # the module itself, since a wrapper could not have its name
        found["dc"] = {
            "label": "Verilog-A circuit model with a supply pin",
            "parameters": {"trise": 0.0} | {p.name: p.default for p in primitives if isinstance(p, Parameter)},
            "pins": netlists.pins(primitives),
            "netlisted_as": dc_name(job.options.name),
        }
    return found


def _ads(job: Job) -> Iterator[Output]:
    name, library = job.options.name, f"{job.options.name.lower()}_lib"
    yield from _ads_tables(job)
    yield from _modules(job, "ads/veriloga")
    context = {
        "library": library,
        "parts": _ads_parts(job),
        "bench": job.bench,
    }
    scripts = {
        f"circuit/models/{name}.net": "wrappers.net",
        f"circuit/benches/{name}_sparams.net": "sparams_bench.net",
        f"circuit/benches/{name}_hb.net": "hb_bench.net",
        "circuit/ael/components.ael": "kit/components.ael",
        "de/ael/boot.ael": "kit/boot.ael",
        f"{library}/eesof_lib.cfg": "kit/eesof_lib.cfg",
        f"{library}/.oalib": "kit/oalib",
        "lib.defs": "kit/lib.defs",
        "add_kit.py": "kit/add_kit.py",
        "README.txt": "kit/README.txt",
    }
    for path, template in scripts.items():
        yield Output(f"ads/{path}", f"ads/{template}.j2", context=context)


OUTPUTS: dict[str, Callable[[Job], Iterator[Output]]] = {
    "touchstone": _touchstone,
    "veriloga": _veriloga,
    "spice": _spice,
    "ads": _ads,
}
