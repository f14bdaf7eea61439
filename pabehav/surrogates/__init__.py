"""Neural surrogates of an amplifier over frequency, temperature and drive."""

from pabehav.surrogates.kinds import KINDS
from pabehav.surrogates.model import ExpectedError, Model, load
from pabehav.surrogates.training import train

__all__ = ["KINDS", "ExpectedError", "Model", "load", "train"]
