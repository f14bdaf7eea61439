import io
import random
import zipfile

import numpy as np
import openpyxl
import pytest

from pabehav.completion import complete
from pabehav.errors import InputError
from pabehav.health import mask_faults
from pabehav.metrics import db
from pabehav.readers import read
from tests.readers.samples import SWEEP, SWEEP_ROWS, SWEEP_TITLES, TOUCHSTONE
from tests.readers.test_ads_formats import CITI, GENERALIZED, P2D, S2D, TITLES
from tests.readers.test_touchstone import VERSION_2

NAMES = ["S11", "S21", "S12", "S22"]


def pairs(s, form):
    """Rows of S11, S21, S12 and S22, two numbers each."""
    s = s.transpose(0, 2, 1).reshape(-1, 4)
    first, second = (s.real, s.imag) if form == "RI" else (abs(s) if form == "MA" else db(s), np.angle(s, deg=True))
    return np.stack([first, second], axis=-1).reshape(-1, 8)


def lines(*columns, between=" "):
    return "".join(between.join(map(repr, row)) + "\n" for row in np.column_stack(columns).tolist())


def workbook(rows):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(content)
    return content.getvalue()


def archive(name, text):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as opened:
        opened.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def in_every_format(freq_hz, s, form):
    rows = lines(freq_hz / 1e6, pairs(s, form))
    touchstone = f"# MHz S {form} R 50\n{rows}"
    parts = {"RI": ("re", "im"), "MA": ("mag", "deg"), "DB": ("dB", "deg")}[form]
    titles = ["Freq (Hz)", *(f"{name} {part}" for name in NAMES for part in parts)]
    citi_form = {"RI": "RI", "MA": "MAGANGLE", "DB": "DBANGLE"}[form]
    return {
        "a.s2p": touchstone,
        "a.zip": archive("a.s2p", touchstone),
        "a.ts": VERSION_2.format("12_21", lines(freq_hz / 1e6, pairs(s.transpose(0, 2, 1), form))).replace("RI", form),
        "a.mdf": f"BEGIN ACDATA\n# MHz S {form} R 50\n% F {TITLES}\n{rows}END",
        "a.mdif": f"BEGIN a\n% freq(real) {'(complex) '.join(NAMES)}(complex)\n{lines(freq_hz, pairs(s, 'RI'))}END",
        "a.csv": ",".join(titles) + "\n" + lines(freq_hz, pairs(s, form), between=","),
        "a.txt": ";".join(titles) + "\n" + lines(freq_hz, pairs(s, form), between=";").replace(".", ","),
        "a.xlsx": workbook([titles, *np.column_stack([freq_hz, pairs(s, form)]).tolist()]),
        "a.cti": f"CITIFILE A.01.00\nVAR freq MAG {len(s)}\n"
        + "".join(f"DATA {name} {citi_form}\n" for name in NAMES)
        + f"VAR_LIST_BEGIN\n{lines(freq_hz)}VAR_LIST_END\n"
        + "".join(f"BEGIN\n{lines(pair, between=',')}END\n" for pair in np.split(pairs(s, form), 4, axis=1)),
    }


@pytest.mark.parametrize("seed", range(9))
def test_write_then_read_is_the_identity(write, seed):
    rng = np.random.default_rng(seed)
    freq_hz = np.cumsum(rng.integers(1, 10**9, 1 + 3 * seed)).astype(float)
    s = 10 ** rng.uniform(-5, 2, (len(freq_hz), 2, 2)) * np.exp(2j * np.pi * rng.random((len(freq_hz), 2, 2)))
    for name, content in in_every_format(freq_hz, s, ("RI", "MA", "DB")[seed % 3]).items():
        (block,) = read((write(name, content), 25)).sparams
        np.testing.assert_array_equal(block.freq_hz, freq_hz, err_msg=name)
        np.testing.assert_allclose(block.s, s, rtol=1e-11, err_msg=name)


@pytest.mark.parametrize("seed", range(3))
def test_write_then_read_is_the_identity_for_sweeps(write, seed):
    rng = np.random.default_rng(seed)
    temp_c, pin_dbm = int(rng.integers(-60, 150)), np.sort(rng.uniform(-30, 20, 8))
    change_db, change_deg = np.r_[0, rng.uniform(-9, 1, 7)], rng.uniform(-40, 40, 8)
    gain_db, phase_deg, ones = 20 + change_db, 90 + change_deg, np.ones((8, 1))
    acdata = f"VAR Tamb = {temp_c}\nBEGIN ACDATA\n# GHz S DB R 50\n% F {TITLES}\n2 -9 0 20 90 -30 0 -9 0\n"
    driven = lines(pin_dbm, pin_dbm, ones * [-9, 0], gain_db, phase_deg, ones * [-30, 0, -9, 0])
    titles, columns = "temp_c freq_hz pin_dbm gain_db phase_deg", (ones * [temp_c, 2e9], pin_dbm, gain_db, phase_deg)
    files = {
        "a.p2d": f"{acdata}% F\n2\n% P1 P2 {TITLES}\n{driven}END",
        "a.s2d": f"{acdata}END\nBEGIN GCOMP7\n# GHz S DBM DB\n% F\n2\n% PIN N21x N21y\n"
        f"{lines(pin_dbm, change_db, change_deg)}END",
        "a.dscr": f"BEGIN DSCRDATA\n% INDEX {titles}\n{lines(range(8), *columns)}END",
        "a.tsv": f"{titles}\n{lines(*columns)}".replace(" ", "\t"),
    }
    for name, content in files.items():
        sweep = read(write(name, content)).sweep
        found = np.column_stack([sweep.temp_c, sweep.freq_hz, sweep.pin_dbm, sweep.gain_db, sweep.phase_deg])
        np.testing.assert_allclose(found, np.column_stack(columns), rtol=0, atol=1e-8, err_msg=name)


ORIGINALS = {
    "a_25C.s2p": TOUCHSTONE + "1500 1.5 0.2 0 0.6\n",
    "a_25C.ts": VERSION_2.format("21_12\n[Reference] 50 75", TOUCHSTONE.partition("\n")[2]),
    "a.csv": SWEEP,
    "a.txt": 'Temp = 25 C\nfreq\t"S(2,1)"\tVdd\tP1dB (dBm)\n1 GHz\t3 - j4\t5\t30,5\n2 GHz\t1 + j2\t5\t\n',
    "a.mdf": GENERALIZED,
    "a.p2d": P2D,
    "a.s2d": S2D,
    "a.cti": CITI,
    "a.dscr": "BEGIN DSCRDATA\n% INDEX Tamb fname\n0 25 listed.s2p\nEND",
    "a.xlsx": workbook([SWEEP_TITLES.split(","), *SWEEP_ROWS]),
    "a.zip": archive("a_25C.s2p", TOUCHSTONE),
}
INSERTS = [
    *(bytes([byte]) for byte in b'\n\t ,;.-!#%"[]()=/0e\0\xff'),
    b"nan",
    b"1e999",
    b"-1e300",
    b"END",
    b"\xd9\xa3",
]


def mutated(content, rng):
    for _ in range(rng.randint(1, 3)):
        at, rows = rng.randrange(len(content) + 1), content.splitlines(keepends=True) or [b""]
        row = rng.randrange(len(rows))
        content = rng.choice(
            [
                content[:at],
                content[:at] + content[at + rng.randint(1, 8) :],
                content[:at] + rng.choice(INSERTS) + content[at:],
                content[:at] + rng.choice(INSERTS)[:1] + content[at + 1 :],
                b"".join(rows[:row] + rows[row + 1 :]),
                b"".join([*rows[:row], rng.choice(rows), *rows[row:]]),
            ]
        )
    return content


@pytest.mark.parametrize("name", ORIGINALS)
def test_a_mutated_file_gives_a_result_or_our_own_error(write, name):
    rng, original, refusals = random.Random(name), ORIGINALS[name], 0
    write("listed.s2p", TOUCHSTONE)
    for _ in range(120):
        try:
            data = read(write(name, mutated(original if isinstance(original, bytes) else original.encode(), rng)))
            assert all(np.isfinite(block.s[:, 1, 0]).all() for block in complete(mask_faults(data)).sparams)
        except InputError:
            refusals += 1
    assert refusals > 20
