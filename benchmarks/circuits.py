"""How long the exported circuits take to simulate, beside scikit-rf's netlist and the transistor circuit."""

import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import skrf
from skrf.vectorFitting import VectorFitting

import pabehav
from benchmarks.common import REFERENCE_PA, SUPPLIED_PA, Row, measured_files
from pabehav import tolerances
from pabehav.circuit import Circuit, synthesize
from pabehav.simulators import Drive, TwoPort, measure, run_deck
from tests.netlist_texts import spice_text, veriloga_text

AC_POINTS = 20_001
AC_DECK = """ac sweep
.include "{path}"
v1 source 0 dc 0 ac 2
r1 source in 50
x1 in out {rest}
r2 out 0 50
.control
save out
ac lin {points} {band_hz[0]} {band_hz[1]}
write ac.raw out
quit
.endc
.end
"""


def rows() -> Iterator[Row]:
    sets = {"reference-pa": sorted(REFERENCE_PA.glob("train/*.s2p"))} | measured_files()
    with TemporaryDirectory() as folder:
        for name in [name for name in ("reference-pa", "ERA-3SM+", "QPA2962") if name in sets]:
            yield _ac_row(name, synthesize(pabehav.fit(sets[name])), Path(folder))
        yield _balance_row("without load data", REFERENCE_PA / "train", (0.25e9, 4.95e9), 1.2, Path(folder))
        if (train := SUPPLIED_PA / "load-pull" / "train").is_dir():
            yield _balance_row("with load data", train, (2e9, 3e9), 2, Path(folder))


def _best_of_three_s(work: Callable[[], object]) -> float:
    """By the clock, since the work is in other processes."""
    times_s = []
    for _ in range(3):
        start = perf_counter()
        work()
        times_s.append(perf_counter() - start)
    return min(times_s)


def _ac_row(name: str, circuit: Circuit, folder: Path) -> Row:
    (folder / "ours.lib").write_text(spice_text(circuit.primitives))
    (folder / "wire.lib").write_text(".subckt wire a b\nr1 a b 50\n.ends\n")
    order, matched = _write_peer(circuit, folder / "peer.lib")

    def sweep_s(file: str, rest: str) -> float:
        deck = AC_DECK.format(
            path=(folder / file).as_posix(), rest=rest, points=AC_POINTS, band_hz=circuit.model.band_hz
        )
        return _best_of_three_s(lambda: run_deck("ngspice", deck))

    ours_s, peer_s, wire_s = (
        sweep_s("ours.lib", "0 pa"),
        sweep_s("peer.lib", "s_equivalent"),
        sweep_s("wire.lib", "wire"),
    )
    return Row(
        f"AC sweep in ngspice, {AC_POINTS:,} points, {name}",
        f"scikit-rf, one temperature, order {order}{'' if matched else ' (less accurate)'}: {1e3 * peer_s:.0f} ms",
        f"{1e3 * ours_s:.0f} ms, {peer_s / ours_s:.1f} times as fast (one resistor takes {1e3 * wire_s:.0f} ms)",
        "2 times",
        peer_s >= 2 * ours_s,
    )


def _write_peer(circuit: Circuit, path: Path) -> tuple[int, bool]:
    """The lowest order as close to one file as ours, in S21 and at its worst, and whether any order was."""
    block = circuit.model.data.sparams[1]
    low_hz, high_hz = circuit.model.band_hz
    judged = block.take((block.freq_hz >= low_hz) & (block.freq_hz <= high_hz))

    def errors(s: np.ndarray) -> np.ndarray:
        shares = {name: share.max() for name, share in tolerances.in_limits(s, judged.s).items()}
        return np.array([shares["s21"], max(shares.values())])

    ours = errors(circuit.s(judged.freq_hz, block.temp_c))
    peer = VectorFitting(skrf.Network(frequency=skrf.Frequency.from_f(block.freq_hz, unit="Hz"), s=block.s))
    with warnings.catch_warnings(action="ignore"):  # that an amplifier is not passive
        for pairs in (2, 3, 4, 5, 6, 8, 10, 13, 16, 20, 25, 30, 40):
            peer.vector_fit(n_poles_real=1, n_poles_cmplx=pairs)
            s = np.array([[peer.get_model_response(i, j, judged.freq_hz) for j in (0, 1)] for i in (0, 1)])
            if matched := bool((errors(s.transpose(2, 0, 1)) <= ours).all()):
                break
        peer.write_spice_subcircuit_s(str(path))
    return 1 + 2 * pairs, matched


def _balance_row(name: str, train: Path, band_hz: tuple[float, float], most: float, folder: Path) -> Row:
    (folder / "pa.va").write_text(veriloga_text(synthesize(pabehav.fit(train)).primitives))
    drive = Drive(60, np.linspace(*band_hz, 12)[:, None], np.arange(31))
    parts = TwoPort.from_file(folder / "pa.va"), TwoPort.from_file(REFERENCE_PA / "circuit" / "wideband.inc")
    ours_s, transistor_s = (_best_of_three_s(lambda part=part: measure(part, drive)) for part in parts)
    return Row(
        f"Harmonic balance in VACASK, 372 points, 11 harmonics, {name}",
        f"the transistor circuit: {transistor_s:.2f} s",
        f"{ours_s:.2f} s, {ours_s / transistor_s:.2f} times as long",
        f"at most {most} times",
        ours_s <= most * transistor_s,
    )
