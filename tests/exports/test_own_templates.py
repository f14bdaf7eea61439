import numpy as np
import pytest

from pabehav import exports
from pabehav.errors import InputError
from pabehav.metrics import db
from pabehav.validation import validate
from tests.exports import samples


def export_with(tmp_path, templates):
    for name, text in templates.items():
        (tmp_path / "own" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "own" / name).write_text(text, encoding="utf-8-sig", newline="\r\n")
    options = exports.Options(formats=["touchstone"], temps_c=[25], templates=tmp_path / "own")
    exports.write(samples.linear()[0], None, tmp_path / "out", options)
    return tmp_path / "out"


def test_a_new_template_adds_a_file(tmp_path):
    out = export_with(
        tmp_path,
        {
            "_title.j2": "# {{ name }}\n",
            "gain.txt.j2": "{% include '_title.j2' %}{{ rows(tables[0].freq_hz, tables[0].s21 | db) }}\n",
        },
    )
    assert [path.name for path in (out / "custom").iterdir()] == ["gain.txt"]
    freq_hz, gain_db = np.loadtxt(out / "custom/gain.txt").T
    np.testing.assert_allclose(gain_db, db(samples.true_s(freq_hz, -40)[:, 1, 0]), atol=0.01)
    assert validate(out).ok
    (out / "custom/gain.txt").write_text("# pa\n")
    assert not validate(out).ok


@pytest.mark.parametrize(("order", "is_right"), [("s11 s21 s12 s22", True), ("s11 s12 s21 s22", False)])
def test_a_template_that_replaces_ours_is_validated_like_ours(tmp_path, order, is_right):
    columns = ", ".join(f"table.{name} | db_deg" for name in order.split())
    text = "! ACME\n# GHz S DB R 50\n{{ rows(table.freq_hz / 1e9, " + columns + ") }}\n"
    out = export_with(tmp_path, {"touchstone/table.s2p.j2": text})
    assert (out / "touchstone/pa_p25C.s2p").read_text().startswith("! ACME")
    assert validate(out).ok == is_right


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("one\n{{ nmae }}", r"mine.txt.j2, line 2: 'nmae' is undefined"),
        ("one\n\n{% for %}", r"mine.txt.j2, line 3"),
        ("{{ 1 / 0 }}", "division by zero"),
        ("{{ name.__class__.__mro__ }}", "unsafe"),
        ("{{ grids.freq_hz.tofile('x') }}", "unsafe"),
        ("25 \u00b0C", "plain ASCII"),
    ],
)
def test_a_faulty_template_is_named_and_nothing_is_written(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        export_with(tmp_path, {"mine.txt.j2": text})
    assert not (tmp_path / "out").exists()
