"""Python callers are told keywords, and users of the command options."""

import ast
import inspect
import pickle
import re

import pytest
from click.testing import CliRunner

import pabehav
from pabehav.cli import main
from pabehav.keywords import reworded
from tests.readers.samples import TOUCHSTONE

ONLY_OF_THE_COMMAND = {"--output", "--out", "--json", "--junit", "--report"}


@pytest.mark.parametrize(
    ("message", "python"),
    [
        ("  --where bias=5V --where unit=2    a.s2p", '  where=["bias=5V", "unit=2"]    a.s2p'),
        ('like --freq 2.4GHz, or --column "F (x)=freq_mhz".', 'like freq_hz=2400000000, or columns="F (x)=freq_mhz".'),
        ("Or give --temp for all.", "Or give temp_c= for all."),
        ("--p1db 400 cannot be right.", "p1db_dbm=400 cannot be right."),
        ("Add --format touchstone, or leave --pin out.", 'Add formats="touchstone", or leave pins_dbm= out.'),
        ("Add --extrapolate, or --no-power.", "Add extrapolate=True, or power=False."),
        ("amp--temp.s2p, line 3: '--pin' is no number", "amp--temp.s2p, line 3: '--pin' is no number"),
    ],
)
def test_options_become_keywords(message, python):
    assert reworded(message) == python


@pytest.mark.parametrize("command", ["export", "fit", "validate", "verify", "capture"])
def test_every_option_becomes_a_keyword_that_exists(command):
    own = inspect.signature(getattr(pabehav, command)).parameters
    known = {*own, *inspect.signature(pabehav.read).parameters, *inspect.signature(pabehav.fit).parameters}
    options = {flag for parameter in main.commands[command].params for flag in parameter.opts if flag.startswith("--")}
    assert {reworded(flag, own).partition("=")[0] for flag in options - ONLY_OF_THE_COMMAND} <= known


def test_a_refusals_own_keyword_picks_the_data(tmp_path):
    for name in ("amp_3V_25C.s2p", "amp_5V_25C.s2p"):
        (tmp_path / name).write_text(TOUCHSTONE)
    assert "--where bias=3V" in CliRunner().invoke(main, ["inspect", str(tmp_path)]).output
    with pytest.raises(pabehav.InputError) as refusal:
        pabehav.read(tmp_path)
    where = ast.literal_eval(re.search(r"where=(\S+)", str(refusal.value))[1])
    assert "--" not in str(refusal.value)
    assert pabehav.read(tmp_path, where=where).sources[0].name == "amp_3V_25C.s2p"


def test_the_functions_can_be_sent_to_other_processes():
    assert pickle.loads(pickle.dumps(pabehav.read)) is pabehav.read
