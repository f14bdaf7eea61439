import pytest
from hypothesis import given
from hypothesis import strategies as st

from pabehav.errors import InputError
from pabehav.verification.spec import read_spec

SPEC = """[conditions]
temp_c = [-40, 120]  # \u00b0C
freq = ["2 GHz", 3e9]
[limits]
gain_db = [{ min = 17, max = 21 }, { min = 15, load_vswr = 2, freq = "2400MHz" }]
p1db_dbm = { min = 35, guard = 0.2 }
oip3_dbm = { min = 45, pin_dbm = 12 }
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252"])
def test_a_spec_reads_as_windows_saves_it(encoding, tmp_path):
    (tmp_path / "spec.toml").write_text(SPEC, encoding=encoding, newline="\r\n")
    gain, mismatched, p1db, oip3 = read_spec(tmp_path / "spec.toml").limits
    assert (gain.bounds, gain.freq_hz.values, gain.load_vswr) == ({"min": 17, "max": 21}, (2e9, 3e9), 1)
    assert (mismatched.freq_hz.values, mismatched.temp_c.values, mismatched.load_vswr) == ((2.4e9,), (-40, 120), 2)
    assert (p1db.guard, oip3.pin_dbm) == (0.2, 12)


def test_two_values_are_a_range_and_more_are_a_list():
    ranged, listed = (
        read_spec({"limits": {"mu": {"min": 1, "freq": 1e9, "temp_c": temp_c}}}).limits[0].temp_c
        for temp_c in ([80, 0], [0, 80, 30])
    )
    assert ranged.points(3, also=[25, 40, 99]).tolist() == [0, 25, 40, 80]
    assert listed.points(9, also=[25]).tolist() == [0, 30, 80]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("gain_db", "gain", "Did you mean gain_db"),
        ("guard", "gaurd", "Did you mean guard"),
        ("[limits]", "[limit]", "Did you mean limits"),
        ('"2 GHz"', "2 GHz", "line 3.*units in quotes"),
        ('"2 GHz"', '"2 G"', "not a frequency"),
        ("min = 35", 'min = "35 dBm"', "plain number"),
        ('"2 GHz"', "2.4", "would be in hertz"),
        ("min = 35", "min = nan", "plain number"),
        ("min = 35, ", "", "needs a min"),
        ("min = 17", "min = 22", "min under its max"),
        ("0.2", "-0.2", "at least 0"),
        ("load_vswr = 2", "load_vswr = 0.5", "at least 1"),
        (", pin_dbm = 12", "", "no pin_dbm"),
        ("p1db_dbm", "pae_pct", "no pin_dbm or pout_dbm"),
        ("oip3_dbm = {", "idd_a = { pout_dbm = 30,", "both pin_dbm and pout_dbm"),
        ("oip3_dbm = { min", "h2_dbc = { max", "Write max = -45"),
        ("oip3_dbm = { min = 45", "pae_pct = { min = 0.45", "Write min = 45"),
        ("guard = 0.2", "bias = [[24, 28], 5]", "number the parts"),
        ("guard = 0.2", "bias = { pa = 5 }", "must be a part's number"),
        ("guard = 0.2", "pin_dbm = 3", "unknown key, 'pin_dbm'"),
        ("temp_c = [-40, 120]", "", "no temp_c"),
        ("{ min = 35, guard = 0.2 }", "35", "must be a table like"),
        ("{ min = 35, guard = 0.2 }", "[]", "needs a min"),
        ("p1db_dbm = { min = 35", "input_return_loss_db = { min = -10", "Drop the sign"),
        ("p1db_dbm = { min = 35", "flatness_db = { freq = 2e9, max = 1", "more than one freq"),
        (SPEC[SPEC.index("gain_db") :], "", "from 1 to"),
    ],
)
def test_a_mistake_is_named(old, new, message, tmp_path):
    (tmp_path / "spec.toml").write_text(SPEC.replace(old, new), encoding="utf-8")
    with pytest.raises(InputError, match=f"spec.toml: .*{message}"):
        read_spec(tmp_path / "spec.toml")


@given(st.integers(0, len(SPEC)), st.integers(0, 12), st.sampled_from(["", "[", "]", "true", '"', "{}", "1e999", "-"]))
def test_a_mangled_spec_reads_or_is_refused(tmp_path_factory, start, length, inserted):
    path = tmp_path_factory.mktemp("spec") / "spec.toml"
    path.write_text(SPEC[:start] + inserted + SPEC[start + length :], encoding="utf-8")
    try:
        assert all(limit.bounds for limit in read_spec(path).limits)
    except InputError as error:
        assert "spec.toml" in str(error)
