import pytest

from pabehav.errors import InputError
from pabehav.readers import read
from tests.readers.samples import TOUCHSTONE

NAMES = {
    "amp_Minus45degC": -45, "amp_PLus25DegC": 25, "amp_25C": 25, "amp_n40C": -40, "amp_M40C": -40, "amp_P85C": 85,
    "amp_+85C_5V": 85, "amp_-45C_unit2": -45, "-25c": -25, "amp_25deg": 25, "amp_T_25": 25, "amp_293K_a": 19.85,
    "pa_m40C": -40, "pa_p27.5C": 27.5, "pa_m7.5C": -7.5, "pa_27p5C": 27.5, "amp 85 \u00b0C": 85, "amp -40C": -40,
    "amp_5V25C": 25, "amp_T=-40": -40, "amp_Temp85": 85, "amp_Tm40C": -40, "amp_neg_40C": -40, "amp-0C": 0,
    "E5071C_85C": 85, "hybrid_90deg_25C": 25, "ampMinus40C": -40, "amp_77degF": 25, "85C/amp": 85, "run_m40C/amp": -40,
    "cal_25C/amp_85C": 85, "amp_3V3_60mA_105C_SN4": 105, "amp(25C)": 25, "amp_25C_2.4GHz": 25, "pa_25C.cal": 25,
    "amp_T25_A": 25, "amp_Temp_85_v1.2": 85, "amp_N_293K": 19.85, "amp_Temp_77F": 25,
    "amp_Minus45": -45, "amp_85\u2103": 85, "amp_negative_40C": -40, "amp_\u201140C": -40, "amp_\uff0d40C": -40,
}  # fmt: skip
NOT_NAMES = [
    "3Temp_F1_40", "E5071C", "C0402C104K3PAC", "EP2C+", "S11 Deg", "hybrid(+90\u00b0)", "amp_25", "amp_10K",
    "amp_v1.25C", "temp_1", "amp_5V_25mA", "amp_25CW", "ZX60-2C+", "amp_T1", "amp_Temp_F1", "-40C_to_85C/amp",
]  # fmt: skip
HEADERS = {
    "TEST CONDITIONS: INPUT POWER = -25dBm, Icc = 35mA @Temperature = -45degC": -45, "@ Temperature = + 25 deg C": 25,
    "Temprature: -45C": -45, "Vdd=2.7V at -45C": -45, "Unit was tested at -40 \u00b0C": -40, "Temp= +85 (Deg C)": 85,
    "T ambient (deg c): 25.00": 25, "Operation Temp=25[degC]": 25, "TEMP = -40": -40, "Temperature: 300 K": 26.85,
    "Vds=5V, Id=60mA, 85C": 85, "Ta=25\u00b0C": 25, "Temperature = - 40 C": -40, "Temperature: 27,5 C": 27.5,
    "Case temperature 85 C": 85, "Temp(K) = 233.15": -40, "temp=85 vdd=5": 85, "Temperature = \u221240 \u00b0C": -40,
    "Noise parameters, temperature = 85 C": 85, "VAR temp_c = 85": 85, "Temp.: 25 C": 25, "Tamb=25oC": 25,
    "Temperature: 85 +/- 2 degC": 85, "5V 60mA -40C": -40, "Chamber setpoint: -40 C": -40, "ChuckTemp=85": 85,
    "Temp=25 F=2.4GHz": 25, "Temp = 25 K = 1.2": 25, "Temp_85C": 85, "Temp (F): 77": 25, "Temperature, C: 85": 85,
    "Baseplate = 85 C": 85, "Temperature in C: -40": -40, "Temp: 77 F": 25, "Temperature: -4.000000E+01": -40,
    "Port 1 -40 \u00b0C": -40, "Temp(C) 25 S/N: 12": 25,
    "Soak 15 min at 85 C": 85, "Instrument temperature: 38 C\n! DUT temperature: 85 C": 85, '"Temperature": 85': 85,
}  # fmt: skip
NOT_HEADERS = [
    "TEMP(V) = -0.07", "State File = C:\\SPARM_3Temp_F1_40_p1.sta", "Agilent Technologies,E5071C,MY1,A.02", "EP2C+",
    "Part C0402C104K3PAC", "Freq S11 dB S11 Deg", "Port 2 (+90\u00b0)", "Temp = 1.2 V", "Noise temperature = 290 K",
    "Operating temperature -40 to 85 C", "Calibration temperature: 23 C", "Tj = 150 degC", "Rev 2C", "t = 5", "25",
    "Phase offset 45 deg", "Temperature range: -40 C to 85 C", "Temperature coefficient 0.01 dB/C", "Template 3",
    "Temperature = -40..85 C", "Max junction temperature 175 degC", "Tf = 10", "Chamber 2", "Case 3", "Setpoint = 5",
]  # fmt: skip


@pytest.mark.parametrize(("name", "temp_c"), NAMES.items())
def test_spellings_in_names(write, name, temp_c):
    assert read(write(f"{name}.s2p", TOUCHSTONE)).temps_c == (temp_c,)


@pytest.mark.parametrize(("header", "temp_c"), HEADERS.items())
def test_spellings_in_headers(write, header, temp_c):
    assert read(write("amp.s2p", f"! {header}\n{TOUCHSTONE}")).temps_c == (temp_c,)


@pytest.mark.parametrize(("name", "header"), [(n, "") for n in NOT_NAMES] + [("amp", h) for h in NOT_HEADERS])
def test_look_alikes_are_not_temperatures(write, name, header):
    with pytest.raises(InputError, match=r"no temperature was found.*s2p@25"):
        read(write(f"{name}.s2p", f"! {header}\n{TOUCHSTONE}"))


@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("amp-40C", ""), ("amp - 40C", ""), ("amp_Minu40degC", ""), ("amp_m_40C", ""), ("amp_27_5C", ""),
        ("amp_(-)40C", ""), ("amp_min_40C", ""), ("amp_below0_40C", ""),
        ("amp_25C_85C", ""), ("amp_25C", "Temperature = 85 C"), ("85C/amp_25C", ""), ("amp", "Temp = 298"),
        ("amp", "TEMP = -40\n! Temp(C) = -98.6"), ("amp", "Temperature - 25 C"), ("amp_40C", "Temp = -40"),
    ],
)  # fmt: skip
def test_doubt_is_an_error_that_the_at_form_settles(write, name, header):
    path = write(f"{name}.s2p", f"! {header}\n{TOUCHSTONE}")
    with pytest.raises(InputError, match=r"\.s2p: its temperature is ambiguous or contradictory.*@"):
        read(path)
    assert read(f"{path}@-55").temps_c == (-55,)


@pytest.mark.parametrize(
    ("name", "header", "temp_c"),
    [("amp-40C", "T = -40 C", -40), ("amp-25c", "Temp: 25", 25), ("amp_85C", "set_temp(c) = 37\n! TEMP = 84.6", 85)],
)
def test_one_header_field_settles_a_name(write, name, header, temp_c):
    data = read(write(f"{name}.s2p", f"! {header}\n{TOUCHSTONE}"))
    assert data.temps_c == (temp_c,)
    assert "name, confirmed by header line" in data.sources[0].temp_origin


def test_a_latin_1_degree_sign(write):
    assert read(write("amp.s2p", f"! tested at -40 \u00b0C\n{TOUCHSTONE}".encode("latin-1"))).temps_c == (-40,)


@pytest.mark.parametrize(
    "names", [("amp--40C", "amp-25C"), ("amp-40C", "amp+25C"), ("amp-m40C", "amp-25C"), ("T-40", "T25")]
)
def test_neighbours_can_show_what_a_hyphen_is(write, names):
    assert read([write(f"{name}.s2p", TOUCHSTONE) for name in names]).temps_c == (-40, 25)


def test_hyphens_all_round_are_asked_about(write):
    with pytest.raises(InputError, match="-40 C or 40 C"):
        read([write(f"amp-{temp}C.s2p", TOUCHSTONE) for temp in (40, 25, 85)])
