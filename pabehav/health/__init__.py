"""What the data alone says of its noise, its causality and its faults."""

from pabehav.bands import Bands, pass_bands_hz
from pabehav.dataset import Dataset
from pabehav.health import load_pull, outliers, small_signal, sweeps
from pabehav.health.faults import mask_faults
from pabehav.health.finding import Finding

__all__ = ["Finding", "assess", "export_findings", "mask_faults"]


def assess(data: Dataset, bands_hz: Bands | None = None) -> list[Finding]:
    """Every finding about data as it was read, those that affect an export first."""
    masked = mask_faults(data)
    bands_hz = bands_hz or pass_bands_hz(masked)
    findings = [
        *_quick(data, masked, bands_hz),
        *small_signal.causality(masked, bands_hz),
        *sweeps.disagreement(masked),
    ]
    return sorted(findings, key=lambda finding: not finding.affects_export)


def export_findings(masked: Dataset, bands_hz: Bands) -> list[Finding]:
    """Those that affect an export and that neither the model's notes nor the validator's verdicts already give."""
    return [finding for finding in _quick(masked, masked, bands_hz) if finding.affects_export]


def _quick(data: Dataset, masked: Dataset, bands_hz: Bands) -> list[Finding]:
    return [
        *small_signal.faults(data),
        *small_signal.reversed_ports(masked),
        *outliers.copies(masked),
        *outliers.outliers(masked, bands_hz),
        *small_signal.stability(masked),
        *small_signal.noise(masked, bands_hz),
        *small_signal.single_points(masked, bands_hz),
        *small_signal.coarse_grid(masked, bands_hz),
        *sweeps.sweep_findings(masked),
        *load_pull.load_findings(masked),
    ]
