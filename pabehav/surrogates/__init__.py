"""Neural surrogates of an amplifier over frequency, temperature and drive."""

from pabehav.surrogates.expected_error import ExpectedError
from pabehav.surrogates.kinds import KINDS
from pabehav.surrogates.loading import load
from pabehav.surrogates.model import Model
from pabehav.surrogates.training import train

__all__ = ["KINDS", "ExpectedError", "Model", "load", "train"]
