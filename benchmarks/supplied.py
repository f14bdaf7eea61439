"""The circuit with its supply pin, loads and harmonics, against transistors where it was never trained."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import pabehav
from benchmarks.common import MEASURED, SUPPLIED_PA, Row
from pabehav.circuit import synthesize
from pabehav.dataset import Dataset, PowerSweep
from pabehav.metrics import from_db, wrap_deg
from pabehav.simulators import Drive, measure
from pabehav.surrogates import Model
from tests.amplifiers import CLASS_AB_SUPPLY, TWO_STAGE_LOADS, TWO_STAGE_SUPPLY
from tests.circuit.benches import two_port

BJT = MEASURED.parent / "faults" / "bjt" / "amplifier.cir"
STRONG_DBC = -35


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        for label, train, check, simulator in _sets(folder):
            model, truth = pabehav.fit(train), check.load_pull or check.sweep
            load = truth.load if check.load_pull else None
            part = two_port(synthesize(model), simulator, folder, supply_pin=True)
            drive = Drive(
                truth.temp_c,
                truth.freq_hz,
                truth.pin_dbm,
                vdd_v=truth.vdd_v,
                load=load,
                recorded_harmonics=max(model.harmonics, default=1),
            )
            found = measure(part, drive)
            yield _model_row(label, model, truth)
            yield from _circuit_rows(f"`pa_dc` in {simulator}, {label}", found.load_pull or found.sweep, truth)


def _sets(folder: Path) -> Iterator[tuple[str, Dataset, Dataset, str]]:
    own = {"two-stage": TWO_STAGE_SUPPLY, "class-AB": CLASS_AB_SUPPLY, "two-stage with loads": TWO_STAGE_LOADS}
    for label, each in own.items():
        yield label, each.train(), each.check(), "vacask"
    if not SUPPLIED_PA.is_dir():
        return
    for name in ("supply", "load-pull"):
        train, check = (pabehav.read(SUPPLIED_PA / name / role) for role in ("train", "check"))
        yield f"reference-pa/{name}", train, check, "vacask"
    grid = {"freq_hz": "100MHz:3GHz:20MHz", "sweep_freq_hz": "800MHz:1GHz:100MHz", "pin_dbm": np.arange(-10, 21, 2)}
    for role, temps_c, supply in (("train", [-40, 25, 85], "vcc=4.5:5.5:0.5"), ("check", [0, 55], "vcc=4.75,5.25")):
        pabehav.capture(BJT, folder / role, **grid, temps_c=temps_c, supply=supply)
    yield "BJT amplifier", pabehav.read(folder / "train"), pabehav.read(folder / "check"), "ngspice"


def _model_row(label: str, model: Model, truth: PowerSweep) -> Row:
    load = truth.load if model.has_loads else None
    own = model.evaluate(truth.freq_hz, pin_dbm=truth.pin_dbm, load=load, **truth.conditions)
    miss_db, miss_pct = abs(own["pout_dbm"] - truth.pout_dbm).max(), 100 * abs(own["idd_a"] / truth.idd_a - 1).max()
    return Row(
        f"The surrogate, {len(truth.pin_dbm):,} unseen points, {label}",
        "the transistor circuit",
        f"{miss_db:.2f} dB, current {miss_pct:.1f}%",
        "0.2 dB" if model.has_loads else "0.1 dB, 1.5%",
        bool(miss_db < 0.2 if model.has_loads else miss_db < 0.1 and miss_pct < 1.5),
    )


def _circuit_rows(what: str, own: PowerSweep, truth: PowerSweep) -> Iterator[Row]:
    s11_miss = from_db(own.s11_db, own.s11_deg) - from_db(truth.s11_db, truth.s11_deg)
    misses = np.abs(
        [
            own.pout_dbm - truth.pout_dbm,
            wrap_deg(own.phase_deg - truth.phase_deg),
            s11_miss,
            100 * (own.idd_a / truth.idd_a - 1),
        ]
    )
    zones = {"": (np.full(len(truth.pin_dbm), True), (0.3, 2.5, 0.05, 4))}
    if "load_mag" in truth.columns:
        near = truth.load_mag < 0.34
        zones = {", 2:1": (near, (0.35, 4, 0.05, 6)), ", 3:1": (~near, (0.6, 6, 0.05, 6))}
    for zone, (points, limits) in zones.items():
        worst = misses[:, points].max(axis=1)
        ours = "{:.2f} dB, {:.1f} deg, S11 {:.3f}, current {:.1f}%".format(*worst)
        target = "{} dB, {} deg, {}, {}%".format(*limits)
        yield Row(what + zone, "the transistor circuit", ours, target, bool((worst < limits).all()))
    for name in sorted({"h2_dbc", "h3_dbc"} & truth.columns.keys()):
        strong = truth.columns[name] > STRONG_DBC
        miss_db, rest_dbc = abs(own.columns[name] - truth.columns[name])[strong].max(), own.columns[name][~strong].max()
        ours = f"{miss_db:.1f} dB where over {STRONG_DBC} dBc; elsewhere at most {rest_dbc:.1f} dBc"
        yield Row(
            f"{what}, harmonic {name[1]}",
            "the transistor circuit",
            ours,
            "3 dB; -30 dBc",
            bool(miss_db < 3 and rest_dbc < -30),
        )
