from dataclasses import replace

import numpy as np
import pytest

import pabehav
from pabehav.dataset import Dataset, Datasheet, NoiseParameters, Source
from pabehav.simulators import programs
from tests.report.mouse import hover, plot
from tests.report.pages import TEMPS_C, exported, plots, sparams, sweep, written
from tests.simulators_available import needs_ngspice

MARKUP = '</script><img src="x.png"><b id="made">%{y} &amp; {{ 7 * 7 }} <!-- Ω'


def test_a_limit_is_drawn_with_its_worst_point(verification_of, visit, tmp_path):
    page = visit(written(verification_of({"min": 18, "max": 22.35}), tmp_path))
    verdict = page.inner_text("#verdict")
    assert verdict.startswith("FAIL")
    assert "Gain must be at least 18 dB, but is 17.8 dB at 85 °C, 3 GHz: 0.2 dB too low." in verdict
    assert "at most 22.35 dB, and is 22.3 dB at -40 °C, 1 GHz: a margin of 0.05 dB, where" in verdict
    box = plot(page, "Over frequency")
    assert box.locator(".annotation-text").all_text_contents() == ["17.8 at 85 °C, 3 GHz", "22.3 at -40 °C, 1 GHz"]
    assert box.evaluate("box => box.layout.shapes.filter(s => s.type == 'line').map(s => s.y0)") == [18, 22.35]
    assert "17.8 dB" in hover(page, box, 3, 17.8)

    page.set_viewport_size({"width": 380, "height": 700})
    for shown in (".word", "td.verdict"):
        edges = page.locator(shown).first.bounding_box()
        assert 0 <= edges["x"] < edges["x"] + edges["width"] <= 380


def _noisy():
    freq_hz, ones = np.linspace(1e9, 3e9, 5), np.ones(5)
    return Dataset(sparams(), noise=tuple(NoiseParameters(t, freq_hz, 2 * ones, 0j * ones, 9 * ones) for t in TEMPS_C))


# The data, a plot that it must have, and one that it must not.
KINDS_OF_DATA = {
    "sweep only": (Dataset(sweep=sweep()), "Gain against temperature at 2 GHz", "Input match"),
    "one frequency and temperature": (Dataset(sweep=sweep([25.0], [2e9])), "Output power at 2 GHz", "Phase"),
    "no phase": (
        Dataset(tuple(replace(block, s=abs(block.s) + 0j, has_phase=False) for block in sparams())),
        "Input match",
        "S11 in band",
    ),
    "datasheet": (
        Dataset(sparams([25.0]), datasheet=Datasheet([np.nan], [np.nan], [28.0], [30.0], [np.nan])),
        "P1dB",
        "Output power: limit 0.5 dB",
    ),
    "linear with noise": (_noisy(), "Noise figure from 50 ohm", "P1dB"),
}


@pytest.mark.parametrize("kind", KINDS_OF_DATA)
def test_each_kind_of_data_gets_the_plots_that_it_supports(kind, visit, tmp_path):
    data, wanted, unwanted = KINDS_OF_DATA[kind]
    page = visit(written(exported(data, tmp_path), tmp_path))
    titles = page.locator(".gtitle").all_text_contents()
    assert wanted in titles
    assert unwanted not in titles
    assert "No circuit was simulated." in page.inner_text("#verdict")


def test_a_damaged_export_fails_with_its_cause_and_is_overlaid(visit, tmp_path):
    exported(Dataset(sparams()), tmp_path)
    cold, hot = (tmp_path / "out" / "touchstone" / f"pa_{name}C.s2p" for name in ("m40", "p85"))
    header = [line for line in hot.read_text().splitlines() if line[:1] in "!#"]
    hot.write_text("\n".join(header + [line for line in cold.read_text().splitlines() if line[:1] not in "!#"]))
    path = written(pabehav.validate(tmp_path / "out"), tmp_path)
    verdict = visit(path).inner_text("#verdict")
    assert verdict.startswith("FAIL")
    assert "Touchstone fails: " in verdict
    assert " over the limit of " in verdict
    assert plots(path)["Gain: limit 0.25 dB"]["Touchstone, read back", 85][1] == pytest.approx(2.5, abs=0.02)

    (tmp_path / "out" / "pa.model.json").write_text("{")
    assert "Model fails: " in visit(written(pabehav.validate(tmp_path / "out"), tmp_path)).inner_text("#verdict")


@needs_ngspice
def test_a_circuit_is_overlaid_only_where_its_simulator_ran(visit, tmp_path, monkeypatch):
    path = written(exported(Dataset(sparams([25.0])), tmp_path, ["spice"]), tmp_path)
    assert plots(path)["Gain"]["ngspice", 25][1] == pytest.approx(np.linspace(21, 19, 21), abs=0.25)

    monkeypatch.setattr(programs, "locate", lambda simulator: None)
    path = written(pabehav.validate(tmp_path / "out"), tmp_path)
    assert set(plots(path)["Gain"]) == {("Data", 25), ("Model", 25)}
    verdict = visit(path).inner_text("#verdict")
    assert verdict.startswith("INCOMPLETE")
    assert "Not run: " in verdict


def test_users_text_stays_text(validation, verification_of, visit, tmp_path):
    model = replace(validation.model, notes=(MARKUP,), history={MARKUP: np.array([9.0, 3.0])})
    data = replace(validation.data, sources=(Source(MARKUP + "\udcff", "S-parameters", (25.0,), MARKUP),))
    page = visit(written(replace(validation, name=MARKUP, model=model, data=data), tmp_path))
    for place in ("h1", ".columns", ".sources"):
        assert MARKUP in page.text_content(place)
    assert MARKUP.replace(" ", "") in page.text_content(".plot.log .gtitle").replace(" ", "")  # it is wrapped
    assert page.locator("#made, img").count() == 0

    page = visit(written(replace(verification_of({"min": 1}), design=MARKUP, notes=(MARKUP,)), tmp_path))
    assert MARKUP in page.title()
    assert MARKUP in page.text_content("#verdict")
