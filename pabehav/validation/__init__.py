"""Checks the files of an export, as they are on disk, against their model and against data."""

from pabehav.validation.results import Check, Row, Validation
from pabehav.validation.validating import validate

__all__ = ["Check", "Row", "Validation", "validate"]
