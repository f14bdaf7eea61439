import numpy as np
import pytest

from pabehav.dataset import Dataset
from pabehav.errors import InputError
from pabehav.surrogates import KINDS, train
from tests.surrogates.analytic import Analytic

FREQ_HZ = np.linspace(0.2e9, 6e9, 59)
DATA = Dataset(Analytic().sparams(FREQ_HZ, [-40, 10, 70, 120]))


@pytest.mark.parametrize("kind", [*KINDS, "auto"])
def test_same_seed_same_model(kind):
    first, again, other = (train(DATA, DATA, kind, seed).s(FREQ_HZ, 33) for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


@pytest.mark.parametrize(
    ("kind", "label", "layers"),
    [("elm", "ELM", 1), ("pso-elm", "PSO-ELM", 1), ("auto", "PSO-LM", 1), ("bpnn", "BPNN", 2)],
)
def test_a_model_names_its_networks(kind, label, layers):
    model = train(DATA, DATA, kind)
    assert len(model.small_signal.s21.network.hidden) == layers
    assert f" {label} (" in model.description and "linear only" in model.description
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
