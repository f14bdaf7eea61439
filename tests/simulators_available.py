import pytest

from pabehav.simulators import is_installed

needs_ngspice = pytest.mark.skipif(not is_installed("ngspice"), reason="needs ngspice")
needs_vacask = pytest.mark.skipif(not is_installed("vacask"), reason="needs VACASK")
each_simulator = pytest.mark.parametrize(
    "simulator", [pytest.param("ngspice", marks=needs_ngspice), pytest.param("vacask", marks=needs_vacask)]
)
