import numpy as np
import pytest

import pabehav
from pabehav.dataset import Dataset, NoiseParameters
from pabehav.metrics import noise_figure_db
from pabehav.simulators import run_deck
from tests.circuit.benches import circuit_of, written
from tests.simulators_available import each_simulator

FOUR_KT0 = 4 * 1.380649e-23 * 290


def simulated_noise_figure_db(path, simulator, source_ohm, freq_hz, temp_c):
    """From a noiseless resistive source, by the input-referred noise voltage."""
    if simulator == "ngspice":
        deck = (
            f'noise\n.include "{path.as_posix()}"\n.temp {temp_c}\nv1 s 0 ac 1\nr1 s in {source_ohm} noisy=0\n'
            f"x1 in out 0 pa\nr2 out 0 50 noisy=0\n.control\nnoise v(out) v1 lin 1 {freq_hz} {freq_hz}\n"
            "write n.raw inoise_spectrum\nquit\n.endc\n.end\n"
        )
        volts2_per_hz = run_deck(simulator, deck)["n"]["inoise_spectrum"][0] ** 2
    else:
        deck = (
            f'noise\nground 0\nload "resistor.osdi"\nload "{path.as_posix()}"\nmodel r resistor\nmodel v vsource\n'
            f"model amp pa\nv1 (s 0) v mag=1\nr1 (s in) r r={source_ohm} noisy=0\nx1 (in out 0) amp\n"
            f"r2 (out 0) r r=50 noisy=0\ncontrol\noptions temp={temp_c}\n"
            f'analysis n noise in="v1" out="out" values=[{freq_hz:e}]\nendc\n'
        )
        result = run_deck(simulator, deck)["n"]
        volts2_per_hz = result["onoise"][0] / result["gain"][0]
    return 10 * np.log10(1 + volts2_per_hz / (FOUR_KT0 * source_ohm))


@each_simulator
@pytest.mark.parametrize("part", ["NXP_BFU520", "Guerrilla_GRF2071"])
def test_noise_figure_from_matched_and_mismatched_sources(shared_data, tmp_path, simulator, part):
    data = pabehav.read(shared_data / "instrument-files" / part, temp_c=25)
    path = written(circuit_of(data), simulator, tmp_path)
    stated = data.noise[0].take(slice(None, None, 12))
    for source_ohm in (50, 20, 120):
        simulated_db = [simulated_noise_figure_db(path, simulator, source_ohm, hz, 25) for hz in stated.freq_hz]
        assert simulated_db == pytest.approx(noise_figure_db(stated, (source_ohm - 50) / (source_ohm + 50)), abs=0.1)


@each_simulator
def test_noise_follows_temperature_and_a_steep_skirt(reference_pa, tmp_path, simulator):
    sparams = pabehav.read(sorted((reference_pa / "train").glob("*.s2p"))).sparams
    freq_hz = sparams[0].freq_hz

    def noise(temp_c):
        excess = (temp_c + 273) / 300 * (0.6 + (6e8 / freq_hz) ** 2)
        return NoiseParameters(temp_c, freq_hz, 10 * np.log10(1 + excess), np.zeros(len(freq_hz), complex), 30 * excess)

    circuit = circuit_of(Dataset(sparams, noise=tuple(noise(block.temp_c) for block in sparams)), model="elm")
    path, truth = written(circuit, simulator, tmp_path), noise(100).take([0, 5, 200])
    simulated_db = [simulated_noise_figure_db(path, simulator, 50, hz, 100) for hz in truth.freq_hz]
    assert simulated_db == pytest.approx(truth.nfmin_db, abs=0.05)
