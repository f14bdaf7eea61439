"""Checks a design against a specification over temperature, in a simulator."""

from pabehav.verification.results import Outcome, Sweep, Verification
from pabehav.verification.verifying import verify

__all__ = ["Outcome", "Sweep", "Verification", "verify"]
