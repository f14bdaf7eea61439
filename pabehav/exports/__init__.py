"""Prints a model and its circuit in every format."""

from pabehav.exports.manifest import Manifest
from pabehav.exports.options import FORMATS, Options
from pabehav.exports.staging import staging
from pabehav.exports.writing import write

__all__ = ["FORMATS", "Manifest", "Options", "staging", "write"]
