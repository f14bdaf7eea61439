"""A burst shows what no steady carrier does."""

import re
from dataclasses import replace

import numpy as np
import pytest

from pabehav import exports
from pabehav.circuit import synthesize
from pabehav.dataset import Dataset
from pabehav.exports import Manifest
from pabehav.validation import validate
from pabehav.validation.results import Row
from pabehav.validation.waveforms import check_waveform
from tests.exports import samples
from tests.signals.amplifiers import heated
from tests.signals.test_baseband import module_text
from tests.simulators_available import needs_vacask

pytestmark = needs_vacask
CIRCUIT, BASEBAND = "veriloga/pa.va", "veriloga/pa_baseband.va"
VERILOG_A = exports.Options(formats=["veriloga"])


def checked(export, name, text, model, folder):
    (folder / "veriloga").mkdir()
    (folder / name).write_text(text)
    return check_waveform(Row("", (name,), ""), folder, Manifest.load(export), model)


def edited(text, pattern, replacement):
    result = re.sub(pattern, replacement, text)
    assert (result != text) == bool(pattern)
    return result


@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [
        ("", ""),
        (r"delay_im = ", "delay_im = 0 * "),
        (r"delay_re = ", "delay_re = 0.9 * "),
        (r"ddt\(v_rise0_c\)", "ddt(3 * v_rise0_c)"),
        (r"ddt\(v_rise1_c\)", "ddt(0.3 * v_rise1_c)"),
    ],
)
def test_a_damaged_slope_or_thermal_state_fails(full_export, tmp_path, pattern, replacement):
    model = heated((30.0, 40.0), (10e-6, 1e-3))
    row = checked(full_export, BASEBAND, edited(module_text(model), pattern, replacement), model, tmp_path)
    assert row.verdict == ("fail" if pattern else "pass")


def test_a_circuit_whose_gain_sags_after_a_peak_fails(full_export, tmp_path):
    """The output is loaded as long as a slow state holds a charge, which small signal does not show."""
    sag = "I(slow) <+ 3e-8 * ddt(V(slow)) + V(slow) - V(rf_in, ref) * V(rf_in, ref);"
    sag += "I(rf_out, ref) <+ 0.1 * V(slow) * V(rf_out, ref);"
    text = edited((full_export / CIRCUIT).read_text(), r"end\s+endmodule", f"{sag} end endmodule")
    text = edited(text, "analog begin", "electrical slow; analog begin")
    assert checked(full_export, CIRCUIT, text, samples.full()[0], tmp_path).verdict == "fail"


def test_an_earlier_releases_files_are_not_judged(full_export):
    manifest, row = Manifest.load(full_export), Row("", (BASEBAND,), "")
    files = {path: replace(file, has_memory=False) for path, file in manifest.files.items()}
    assert check_waveform(row, full_export, replace(manifest, files=files), samples.full()[0]) == row


def audio(data):
    blocks = tuple(replace(block, freq_hz=block.freq_hz / 1e6) for block in data.sparams)
    return Dataset(blocks, data.sweep.with_columns(freq_hz=data.sweep.freq_hz / 1e6))


def without_phase(data):
    return replace(data, sweep=data.sweep.with_columns(phase_deg=None))


def one_frequency(data):
    blocks = tuple(replace(block, freq_hz=block.freq_hz[16:17], s=block.s[16:17]) for block in data.sparams)
    return Dataset(blocks, data.sweep.take(data.sweep.freq_hz == samples.FREQ_HZ[16]))


def not_causal(data):
    def early(block):
        return replace(block, s=block.s * np.exp(2j * np.pi * block.freq_hz * 4e-10)[:, None, None] ** [[0, 0], [1, 0]])

    return Dataset(tuple(map(early, data.sparams)))


@pytest.mark.parametrize("changed", [audio, without_phase, one_frequency, not_causal])
def test_good_exports_pass(changed, tmp_path):
    model = samples.trained(changed(replace(samples.linear_data([25.0]), sweep=samples.true_sweep([25.0]))))
    exports.write(model, synthesize(model), tmp_path, VERILOG_A)
    assert any(Manifest.load(tmp_path).transmission_delay_s) == (changed is not_causal)
    checks = [row.check("model", "waveform") for row in validate(tmp_path).rows[1:]]
    assert [check.verdict for check in checks] == ["pass", "pass"]
