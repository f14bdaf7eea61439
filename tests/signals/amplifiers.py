"""Stages and models whose answers can be worked out by hand."""

from dataclasses import replace
from functools import cache

import numpy as np

from pabehav.metrics import peak_volts, watts
from pabehav.signals import Curve, Stage
from pabehav.signals.stage import drives_dbm
from pabehav.surrogates.supply import Heat
from tests.exports import samples

VDD_V = 10.0


def cubic(cubed, gain=10.0, slope=None):
    """y = gain x (1 - cubed |x|^2), in peak volts."""
    return Stage(Curve(10.0, gain * (1 - cubed * peak_volts(drives_dbm(10.0)) ** 2) + 0j), slope)


@cache
def with_supply():
    """Its current is 0.1 A at idle, and rises with the output."""
    sweep = samples.true_sweep()
    idd_a = 0.1 + 0.4 * watts(sweep.pout_dbm)
    sweep = sweep.with_columns(idd_a=idd_a, vdd_v=np.full(len(idd_a), VDD_V))
    return samples.trained(replace(samples.linear_data(), sweep=sweep))


def heated(rth_c_per_w=(20.0,), tau_s=(20e-6,)):
    return replace(with_supply(), blocks=(*with_supply().blocks, Heat(rth_c_per_w, tau_s)))


@cache
def biased():
    """With heat, and its supply as a bias axis."""
    return samples.trained(samples.biased_data()).with_heat(Heat((20.0,), (20e-6,)))
