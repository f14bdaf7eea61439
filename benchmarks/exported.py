"""How close the written files come, in the simulators, to measurements and to transistor circuits."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import pabehav
from benchmarks.common import REFERENCE_PA, Row, measured_files
from pabehav.dataset import Dataset, PowerSweep
from pabehav.metrics import p1db_dbm, wrap_deg
from pabehav.simulators import Drive, TwoPort, TwoTones, measure
from pabehav.validation import Validation
from tests.amplifiers import CLASS_AB, TWO_STAGE


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        yield from _measured_rows(folder)
        yield from _unseen_rows(folder)
        transistor = TwoPort.from_file(REFERENCE_PA / "circuit" / "wideband.inc")
        circuit = _veriloga(pabehav.read(REFERENCE_PA / "train"), folder)
        yield _drive_row("reference-pa", circuit, pabehav.read(REFERENCE_PA / "check").sweep, backed_off_dbm=24)
        yield from _im3_rows("reference-pa", circuit, transistor, [1e9, 2.5e9, 4.2e9])
        circuit = _veriloga(CLASS_AB.train(), folder)
        yield _drive_row("class-AB amplifier", circuit, CLASS_AB.check().sweep, backed_off_dbm=26)
        yield from _im3_rows("class-AB amplifier", circuit, CLASS_AB.two_port, [2.2e9, 2.4e9, 2.6e9])


def _worst(results: list[Validation], *quantities: str) -> float:
    checks = (row.check("data", name) for result in results for row in result.rows for name in quantities)
    return max(check.error for check in checks if check)


def _measured_rows(folder: Path) -> Iterator[Row]:
    for name, files in measured_files().items():
        results = [pabehav.export(files, folder, model=kind) for kind in ("pso-elm", "bpnn")]
        gain_db, phase_deg = _worst(results, "s21_db"), _worst(results, "s21_deg")
        limited = " (`limited`)" * any(row.verdict == "limited" for result in results for row in result.rows)
        yield Row(
            f"Every export of both networks, {name}",
            "the measurement",
            f"S21 {gain_db:.2f} dB, {phase_deg:.1f} deg; reflections {_worst(results, 's11', 's22'):.3f}{limited}",
            "0.25 dB, 2 deg; no `fail`",
            all(result.ok for result in results) and gain_db < 0.25 and phase_deg < 2,
        )


def _unseen_rows(folder: Path) -> Iterator[Row]:
    def files(*patterns: str) -> Dataset:
        return pabehav.read([path for pattern in patterns for path in sorted(REFERENCE_PA.glob(pattern))])

    check = files("check/*.s2p")
    for name, data, truth, limit_db in (
        ("reference-pa/train", files("train/*.s2p"), check, 0.02),
        ("that at -40, 40 and 120 C only", files("train/*40C.s2p", "train/*120C.s2p"), check, 0.05),
        ("reference-pa/noisy", files("noisy/*.s2p"), check, 0.05),
        ("two-stage amplifier", TWO_STAGE.train(sweep=False), TWO_STAGE.check(sweep=False), 0.1),
    ):
        results = []
        for kind in ("pso-elm", "bpnn"):
            pabehav.export(data, folder, model=kind)
            results.append(pabehav.validate(folder, truth))
        gain_db = _worst(results, "s21_db")
        what = f"Every export of both networks at unseen temperatures, {name}"
        yield Row(what, "the transistor circuit", f"S21 {gain_db:.3f} dB", f"{limit_db} dB", gain_db < limit_db)


def _veriloga(data: Dataset, folder: Path) -> TwoPort:
    pabehav.export(data, folder, formats=["veriloga"])
    return TwoPort.from_file(folder / "veriloga" / "pa.va")


def _drive_row(name: str, circuit: TwoPort, truth: PowerSweep, backed_off_dbm: float) -> Row:
    own = measure(circuit, Drive(truth.temp_c, truth.freq_hz, truth.pin_dbm)).sweep
    misses = np.abs([own.pout_dbm - truth.pout_dbm, wrap_deg(own.phase_deg - truth.phase_deg)])
    low, top = misses[:, truth.pin_dbm <= backed_off_dbm].max(axis=1), misses.max(axis=1)
    knee_db = max(abs(p1db_dbm(a) - p1db_dbm(b)) for a, b in zip(own.curves(), truth.curves(), strict=True))
    return Row(
        f"Verilog-A in harmonic balance, {len(truth.pin_dbm):,} unseen points, {name}",
        "the transistor circuit",
        f"to {backed_off_dbm} dBm {low[0]:.2f} dB, {low[1]:.1f} deg; to the top {top[0]:.2f} dB, {top[1]:.1f} deg; "
        f"P1dB {knee_db:.2f} dB",
        "0.15 dB, 1 deg; 0.4 dB, 2.5 deg; 0.2 dB",
        bool((np.array([*low, *top, knee_db]) < [0.15, 1, 0.4, 2.5, 0.2]).all()),
    )


def _im3_rows(name: str, circuit: TwoPort, transistor: TwoPort, carriers_hz: list[float]) -> Iterator[Row]:
    tones = TwoTones(*np.ix_([-20, 60, 100], carriers_hz, [0, 5, 10, 13, 16, 19, 22]))
    own, truth = (measure(part, tones).two_tone for part in (circuit, transistor))
    miss_db, driven = abs(own.im3_dbm - truth.im3_dbm), truth.pin_dbm >= 10
    yield Row(
        f"IM3 of tones 20 MHz apart, three carriers and temperatures, {name}",
        "the transistor circuit",
        f"10 to 22 dBm a tone {miss_db[driven].max():.1f} dB; 0 and 5 dBm {miss_db[~driven].max():.1f} dB",
        "2 dB from 10 dBm",
        miss_db[driven].max() < 2,
    )
