import pickle

import numpy as np
import pytest
import skrf

from pabehav import metrics
from pabehav.errors import InputError
from pabehav.readers import read
from tests.readers.samples import ROWS, TOUCHSTONE, S

VERSION_2 = "[Version] 2.0\n# MHz S RI R 50\n[Number of Ports] 2\n[Two-Port Data Order] {}\n[Network Data]\n{}[End]\n"
SWAPPED_ROWS = "1000 0.1 0.2 0.01 0.02 10 1 0.3 -0.4\n2000 0.2 0.1 0.02 0.01 8 -3 0.4 -0.3\n"
FIRST, SECOND = ROWS.splitlines(keepends=True)


def wrapped(count):
    rows = [row.split() for row in ROWS.splitlines()]
    return "".join(" ".join(row[at : at + count]) + "\n" for row in rows for at in range(0, 9, count))


SAME = {
    "indented": "   " + TOUCHSTONE,
    "no space": TOUCHSTONE.replace("# ", "#"),
    "byte-order mark": "\ufeff" + TOUCHSTONE,
    "latin-1": b"! 50 \xb5m \x85 \xb0\n" + TOUCHSTONE.encode(),
    "tabs": TOUCHSTONE.replace(" ", "\t"),
    "windows": TOUCHSTONE.replace("\n", "\r\n") + "\x1a",
    "old mac": TOUCHSTONE.replace("\n", "\r"),
    "commas": "# MHz S RI R 50\n" + ROWS.replace(" ", ","),
    "decimal commas": TOUCHSTONE.replace(".", ","),
    "options in another order": "# R 50 RI MHZ\n" + ROWS,
    "comments that scikit-rf takes for data": "! Port[7] = x\n! Gamma 1 2 3\n! Port impedance 75\n" + TOUCHSTONE,
    "trailing comments": TOUCHSTONE.replace("\n", " ! 1 2 3\n"),
    "descending": "# MHz S RI R 50\n" + SECOND + FIRST,
    "a repeated row": TOUCHSTONE + SECOND,
    "12_21": VERSION_2.format("12_21", SWAPPED_ROWS),
    "S21_S12": VERSION_2.format("S21_S12", ROWS),
    "information": VERSION_2.format("21_12\n[Begin Information]\nfree text\n[End Information]", ROWS),
    "reference on its own lines": VERSION_2.format("21_12\n[Reference]\n50\n50", ROWS),
    **{f"wrapped at {count}": "# MHz S RI R 50\n" + wrapped(count) for count in (1, 3, 4, 5, 7)},
    "wrapped and descending": "# MHz S RI R 50\n" + "".join(np.roll(wrapped(5).splitlines(keepends=True), 2)),
}
REFUSED = {
    "": "line 1: the file is empty",
    "# MHz S RI R 50\n": "no data rows",
    ROWS: "line 1: no option line",
    "# dBm S RI R 50\n" + ROWS: "line 1: the first column is power",
    TOUCHSTONE.replace("1000", "-20"): "line 2: freq_hz = -2e\\+07 cannot be right",
    TOUCHSTONE.replace(" 8 ", " NaN "): "line 3: 'NaN' is not a finite",
    TOUCHSTONE.replace(" 8 ", " 9.91e37 "): "line 3: s21_db",
    TOUCHSTONE + "3000 0.2 0.1 8 -3\n": "line 4: this row has 5 numbers",
    "# MHz S RI R 50\n1000 0.1 0.2 10\n" + SECOND: "line 2: this row has 4 numbers",
    "# MHz S RI R 50\n1 0.1 0\n2 0.1 0\n3 0.1 0\n": "line 2: .* one-port",
    "# MHz S RI R 50\n1 1 0 2 0 3 0\n4 0 5 0 6 0\n7 0 8 0 9 0\n": "line 2: this row has 7 numbers",
    TOUCHSTONE + "# GHz S RI R 50\n": "line 4: a second option line",
    TOUCHSTONE + SECOND.replace(" 8 ", " 4 "): "line 4: this repeats the point of .*line 3",
    TOUCHSTONE.replace("R 50", "R 0"): "reference impedance",
    VERSION_2.format("21_12\n[Reference] 50", ROWS): r"line 5: \[Reference\]",
    VERSION_2.format("21_12\n[Number of Frequencies] 3", ROWS): "line 5: .* 2 rows follow",
    VERSION_2.format("", ROWS): "line 4: the place of S21",
    VERSION_2.format("21_12", ROWS).replace("Ports] 2", "Ports] 3"): "line 3: this is a 3-port",
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_reads_like_the_clean_file(write, content):
    data = read(write("amp_25C.s2p", content))
    assert data.sparams[0].freq_hz.tolist() == [1e9, 2e9]
    assert data.sparams[0].s == pytest.approx(S, abs=1e-12)
    assert not data.noise


@pytest.mark.parametrize(("content", "message"), REFUSED.items(), ids=REFUSED.values())
def test_refusals_name_the_file_and_the_line(write, content, message):
    with pytest.raises(InputError, match=f"amp_25C.s2p.*{message}"):
        read(write("amp_25C.s2p", content))


def test_a_three_port_and_a_pickle_are_refused(write):
    with pytest.raises(InputError, match="s3p, line 2: this is a 3-port"):
        read(write("amp_25C.s3p", TOUCHSTONE))
    with pytest.raises(InputError, match="binary"):
        read(write("amp_25C.s2p", pickle.dumps(skrf.Network(f=[1, 2], s=S, f_unit="GHz"))))


# A 100 ohm resistor in series reflects 0.5 and passes 0.5 in 50 ohm; one of 25 ohm in shunt -0.5 and 0.5.
@pytest.mark.parametrize(
    ("content", "reflection"),
    [
        ("# GHz S RI R 75\n1 0.4 0 0.6 0 0.6 0 0.4 0", 0.5),
        ("# GHz Y RI R 50\n1 0.5 0 -0.5 0 -0.5 0 0.5 0", 0.5),
        ("# GHz H RI R 25\n1 0 0 -1 0 1 0 1 0", -0.5),
        ("# GHz Z RI R 100\n1 0.25 0 0.25 0 0.25 0 0.25 0", -0.5),
        (VERSION_2.format("12_21", "1000 25 0 25 0 25 0 25 0\n").replace(" S ", " Z "), -0.5),
        (VERSION_2.format("21_12\n[Matrix Format] Lower", "1000 0.5 0 0.5 0 0.5 0\n"), 0.5),
        (VERSION_2.format("21_12\n[Reference] 100 100", f"1000 {1 / 3} 0 {2 / 3} 0 {2 / 3} 0 {1 / 3} 0\n"), 0.5),
        ("# GHz S RI\n1 0.4 0 0.6 0 0.6 0 0.4 0\n! Port Impedance 75 0 75 0", 0.5),
    ],
)
def test_other_references_and_parameters_come_to_50_ohm(write, content, reflection):
    s = read(write("r_25C.s2p", content)).sparams[0].s[0]
    assert s == pytest.approx(np.array([[reflection, 0.5], [0.5, reflection]]), abs=1e-6)


def test_a_row_at_0_hz_and_a_magnitude_of_minus_infinity(write):
    block = read(write("amp_25C.s2p", "# GHz S DB\n0 -20 0 20 180 -inf 0 -20 0\n1 -20 0 20 90 -inf 0 -20 0")).sparams[0]
    assert block.freq_hz.tolist() == [0, 1e9]
    assert block.s[:, 1, 0] == pytest.approx([-10, 10j])
    assert not block.s[:, 0, 1].any()


@pytest.mark.parametrize(
    "content",
    [
        TOUCHSTONE + "1500 1.5 0.2 0 0.6\n",
        TOUCHSTONE.replace("R 50", "R 75") + "1500 1.5 0 0 0.4\n",
        VERSION_2.format("21_12", ROWS + "[Noise Data]\n1500 1.5 0.2 0 30\n"),
    ],
)
def test_noise_with_a_best_source_of_75_ohm_and_30_ohm_of_rn(write, content):
    (noise,) = read(write("amp_25C.s2p", content)).noise
    assert [noise.freq_hz[0], noise.nfmin_db[0], noise.gamma_opt[0], noise.rn_ohm[0]] == pytest.approx(
        [1.5e9, 1.5, 0.2, 30]
    )


def test_networks_are_sources_too(write):
    network = skrf.Network(f=[1, 2], s=S, f_unit="GHz")
    other = network.copy()
    other.renormalize(75)
    data = read({-40: network, 25: other}, (write("amp.s2p", TOUCHSTONE), 85))
    assert data.temps_c == (-40, 25, 85)
    assert all(block.s == pytest.approx(S) for block in data.sparams)


def test_a_networks_noise_comes_along():
    network = skrf.Network(f=[1, 2], s=S, f_unit="GHz")
    network.set_noise_a(network.frequency, nfmin_db=np.array([1.0, 2.0]), gamma_opt=0.2j, rn=20)
    (noise,) = read((network, 25)).noise
    assert metrics.noise_figure_db(noise) == pytest.approx(10 * np.log10(network.nf(50)))
