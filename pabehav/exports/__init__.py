"""Prints a model and its circuit in every format."""

from pabehav.exports.folder import check_reports, replacing
from pabehav.exports.grids import check_reach
from pabehav.exports.manifest import Manifest
from pabehav.exports.options import FORMATS, Options
from pabehav.exports.writing import write

__all__ = ["FORMATS", "Manifest", "Options", "check_reach", "check_reports", "replacing", "write"]
