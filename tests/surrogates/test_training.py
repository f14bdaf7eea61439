from itertools import islice, pairwise

import numpy as np
import pytest

from pabehav.dataset import Dataset
from pabehav.errors import InputError
from pabehav.surrogates import KINDS, swarm, train
from pabehav.surrogates.kinds import Trainer
from pabehav.surrogates.levenberg import descend
from pabehav.surrogates.network import Layer, Network
from pabehav.surrogates.selection import trial_split
from pabehav.surrogates.small_signal import small_signal_tables
from pabehav.surrogates.task import Task, read_out
from tests.surrogates.analytic import Analytic

FREQ_HZ = np.linspace(0.2e9, 6e9, 59)
DATA = Dataset(Analytic().sparams(FREQ_HZ, [-40, 10, 70, 120]))


def test_the_swarm_finds_the_bottom_of_a_bowl():
    rng = np.random.default_rng(0)
    best = swarm.minimise(lambda places: np.sum((places - [0.2, 0.9, 0.5]) ** 2, axis=1), rng.random((25, 3)), 60, rng)
    assert best == pytest.approx([0.2, 0.9, 0.5], abs=1e-4)


@pytest.mark.parametrize("sizes", [(2, 4, 3), (2, 4, 3, 3)])
def test_descent_recovers_a_network_from_a_nearby_start(sizes):
    rng = np.random.default_rng(0)
    *hidden, output = (Layer(rng.normal(size=shape), rng.normal(size=shape[1])) for shape in pairwise(sizes))
    inputs = rng.uniform(-2, 2, (300, 2))
    task = Task(inputs, 1e4 * Network(tuple(hidden), output)(inputs), np.ones((300, 1)))
    start = read_out(task, tuple(Layer(layer.weights * 1.1, layer.bias + 0.1) for layer in hidden))
    *_, end = islice(descend(task, start), 25)
    assert start.cost > 1e6 and end.cost < 1


def test_the_swarm_earns_its_time():
    inputs = np.random.default_rng(0).random((800, 2))
    task = Task(inputs, 1e3 * np.sin(inputs @ [[5], [3]]) * inputs[:, :1], np.ones((800, 1)))
    elm, pso = (Trainer(task, kind, seed=0, max_neurons=12) for kind in ("elm", "pso-lm"))
    assert pso.costs[-1] < elm.costs[-1]
    assert pso.train(pso.start(0.7), 20).costs[-1] < elm.costs[-1] / 2


def test_growth_stops_at_noise():
    rng = np.random.default_rng(0)
    task = Task(np.linspace(0, 1, 500)[:, None], rng.normal(size=(500, 4)), np.ones((500, 1)))
    assert Trainer(task, "pso-elm", seed=0).grown.bias.size < 8


@pytest.mark.parametrize("kind", [*KINDS, "auto"])
def test_same_seed_same_model(kind):
    first, again, other = (train(DATA, DATA, kind, seed).s(FREQ_HZ, 33) for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


@pytest.mark.parametrize(("kind", "layers"), [("elm", 1), ("pso-elm", 1), ("bpnn", 2)])
def test_a_kind_is_what_its_name_says(kind, layers):
    model = train(DATA, DATA, kind)
    assert len(model.small_signal.s21.network.hidden) == layers
    assert kind.upper() in model.description and "linear only" in model.description
    assert model.history["s21"][-1] < 1 < model.history["s21"][0]


def test_straight_drift_gets_a_straight_law():
    data = Dataset(Analytic(bend=1e-6, detuning=0, delay_s=0).sparams(FREQ_HZ, [-40, 0, 40, 80, 120]))
    assert train(data, data).small_signal.s21.degree == 1


@pytest.mark.parametrize(
    ("options", "words"), [({"kind": "svm"}, "pso-elm"), ({"seed": -1}, "seed"), ({"band_hz": (7e9, 8e9)}, "outside")]
)
def test_bad_options_are_refused(options, words):
    with pytest.raises(InputError, match=words):
        train(DATA, DATA, **options)


def test_a_trial_leaves_out_a_whole_temperature_or_else_frequencies():
    tables = [small_signal_tables(blocks, (0, 6e9))[0]["s21"] for blocks in (DATA.sparams, DATA.sparams[:3])]
    (kept, taken), (few_kept, few_taken) = map(trial_split, tables)
    assert (kept.temps_c.tolist(), taken.temps_c.tolist()) == ([-40, 10, 120], [70])
    assert np.array_equal(few_taken.freq_hz, FREQ_HZ[2::5])
    assert np.array_equal(few_kept.freq_hz, np.setdiff1d(FREQ_HZ, few_taken.freq_hz))
