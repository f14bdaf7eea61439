import numpy as np
import pytest

from pabehav.readers import read
from pabehav.surrogates import train
from tests.surrogates.analytic import Analytic


@pytest.fixture(scope="session")
def check(reference_pa):
    return read(reference_pa / "check")


@pytest.fixture(scope="session")
def model():
    data = Analytic().data(np.linspace(1e9, 3e9, 41), [-40, 10, 70, 120], np.linspace(1e9, 3e9, 5), np.arange(-10, 24))
    return train(data, data, "elm")
