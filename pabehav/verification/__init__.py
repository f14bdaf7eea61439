"""Checks a design against a specification over temperature, in a simulator."""

from pabehav.verification.records import BudgetRow, LineUp, SignalCurves
from pabehav.verification.results import Outcome, Sweep, Verification
from pabehav.verification.verifying import verify

__all__ = ["BudgetRow", "LineUp", "Outcome", "SignalCurves", "Sweep", "Verification", "verify"]
