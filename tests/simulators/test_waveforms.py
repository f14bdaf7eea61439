"""Envelopes through two-ports and baseband modules, against hand-worked circuits and the reference amplifier."""

import numpy as np
import pytest

from pabehav import metrics
from pabehav.errors import InputError, SimulationError
from pabehav.simulators import Drive, Playback, TwoPort, measure, play
from tests.simulators.circuits import CUBIC, LOSSY, cubic_s, written
from tests.simulators.test_loads_and_supplies import FED
from tests.simulators_available import each_simulator, needs_ngspice, needs_vacask

# The output is j carrier / 1 GHz times the input, through a pole of 1 us.
LAG = """`include "disciplines.vams"
module lag(i_in, q_in, i_out, q_out, ref);
  inout i_in, q_in, i_out, q_out, ref;
  electrical i_in, q_in, i_out, q_out, ref, i, q;
  (* type="instance" *) parameter real carrier = 1e9;
  analog begin
    I(i) <+ 1e-6 * ddt(V(i)) + V(i) - V(i_in, ref);
    I(q) <+ 1e-6 * ddt(V(q)) + V(q) - V(q_in, ref);
    V(i_out, ref) <+ -carrier / 1e9 * V(q);
    V(q_out, ref) <+ carrier / 1e9 * V(i);
  end
endmodule
"""
TURNS = np.arange(16) / 16
TONES = 0.5 * np.exp(2j * np.pi * TURNS) + 0.3j * np.exp(-4j * np.pi * TURNS)  # lopsided, so that a mirror shows


def filtered(volts, rate_hz, response):
    return np.fft.ifft(np.fft.fft(volts) * response(np.fft.fftfreq(volts.size, 1 / rate_hz)))


@each_simulator
def test_a_cubic_and_a_pole_on_a_carrier_that_is_no_multiple_of_the_period(simulator, tmp_path):
    output = play(written(tmp_path, *CUBIC[simulator]), Playback(60, 1.013e9, TONES, 400e6))
    bent = TONES * (1 - 0.75 * 0.05 * abs(4 / 3 * TONES) ** 2)
    wanted = filtered(bent, 400e6, lambda offset_hz: cubic_s(1.013e9 + offset_hz, 60)[:, 1, 0])
    np.testing.assert_allclose(output, wanted, atol=2e-3)


@each_simulator
def test_a_pulse_from_a_supply_into_a_load(simulator, tmp_path):
    pulse = np.repeat([0.6 + 0.8j, 0, 0.5], 4)
    waveform = Playback(25, 1e9, pulse, 100e6, periodic=False, vdd_v=6, load=0.5)
    output = play(written(tmp_path, *FED[simulator]), waveform)
    flat = [1, 2, 5, 6, 9, 10, 11]  # the demodulator rounds the corners
    np.testing.assert_allclose(output[flat], (3 * pulse * (1 - 0.075 * abs(pulse) ** 2))[flat], atol=1e-3)


@needs_vacask
def test_baseband_modules_give_a_step_response_and_a_periodic_one(tmp_path):
    lag = written(tmp_path, "lag.va", LAG)
    step = play(lag, Playback(25, 2e9, np.ones(30), 10e6, periodic=False))
    np.testing.assert_allclose(step, 2j * (1 - 10 * (1 - np.exp(-0.1)) * np.exp(-0.1 * np.arange(30))), atol=1e-3)
    wanted = filtered(TONES, 10e6, lambda offset_hz: (2j / (1 + 2e-6j * np.pi * offset_hz)) ** 2)
    np.testing.assert_allclose(play([lag, lag], Playback(25, 2e9, TONES, 10e6)), wanted, atol=1e-3)


@needs_ngspice
def test_an_oscillator_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("pabehav.simulators.playing.LEAD_TRIES", (1, 2))
    text = ".subckt singer a b\nr1 a b 100\nl1 b 0 1e-9\nc1 b 0 2e-11\nb1 0 b i=0.1*tanh(v(b))\n.ends"
    with pytest.raises(SimulationError, match="does not repeat"):
        play(written(tmp_path, "singer.cir", text), Playback(25, 1e9, TONES / 10, 500e6))


@needs_ngspice
@pytest.mark.parametrize(
    ("volts", "rate_hz", "message"),
    [([np.nan], 1e8, "finite"), ([], 1e8, "finite"), (TONES, 1e9, "half the carrier"), (TONES, 1e3, "periods")],
)
def test_an_impossible_waveform_is_refused(volts, rate_hz, message, tmp_path):
    with pytest.raises(InputError, match=message):
        play(written(tmp_path, *LOSSY["ngspice"]), Playback(25, 1e9, volts, rate_hz))


@needs_vacask
def test_the_reference_circuit_gives_its_waveform(shared_data):
    given, wanted = (
        np.loadtxt(shared_data / f"reference-pa/waveform/{name}.csv", delimiter=",", skiprows=1) @ [1, 1j]
        for name in ("input", "output_17dBm")
    )
    amp = TwoPort.from_file(shared_data / "reference-pa/circuit/wideband.inc")
    output = play(amp, Playback(85, 2.5e9, given * metrics.peak_volts(17), 320e6))
    # The stored output is 0.05 dB higher, whatever our step and settling. Harmonic balance checks our level closely.
    assert metrics.db(np.linalg.norm(output - wanted) / np.linalg.norm(wanted)) < -43
    constant = play(amp, Playback(85, 2.5e9, [metrics.peak_volts(17)], 320e6)) / metrics.peak_volts(17)
    np.testing.assert_allclose(constant, metrics.complex_gain(measure(amp, Drive(85, 2.5e9, 17)).sweep), rtol=2e-4)
