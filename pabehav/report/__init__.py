"""Shows a validation or a verification as one HTML file that needs no network."""

from pabehav.report.writing import write_validation, write_verification

__all__ = ["write_validation", "write_verification"]
