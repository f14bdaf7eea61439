"""Simulator-checked behavioural models of RF power amplifiers over temperature."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pabehav.errors import ExtrapolationWarning, InputError, SimulationError
from pabehav.keywords import in_pythons_words

if TYPE_CHECKING:
    from pabehav.capturing import capture
    from pabehav.dataset import Dataset
    from pabehav.pipeline import export, fit, validate
    from pabehav.readers import read, read_units
    from pabehav.surrogates import Model, load
    from pabehav.verification import verify

__version__ = "0.1.0"
__all__ = [
    "Dataset",
    "ExtrapolationWarning",
    "InputError",
    "Model",
    "SimulationError",
    "capture",
    "export",
    "fit",
    "load",
    "read",
    "read_units",
    "validate",
    "verify",
]

# Imported on first use, so that `pabehav --help` does not wait for numpy.
_HOMES = {
    "Dataset": "dataset",
    "Model": "surrogates",
    "capture": "capturing",
    "export": "pipeline",
    "fit": "pipeline",
    "load": "surrogates",
    "read": "readers",
    "read_units": "readers",
    "validate": "pipeline",
    "verify": "verification",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pabehav' has no attribute {name!r}")
    member = getattr(import_module(f"pabehav.{_HOMES[name]}"), name)
    if not isinstance(member, type):
        member = in_pythons_words(member)
        member.__module__ = __name__  # where pickle looks for it
    return globals().setdefault(name, member)


def __dir__() -> list[str]:
    return __all__
