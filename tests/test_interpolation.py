"""Tables between their rows, against hand-worked cases and scipy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import RegularGridInterpolator

from pabehav.interpolation import decibel, interpolate, polar, rectangular, thinned
from pabehav.metrics import from_db


@pytest.mark.parametrize(("law", "middle"), [(rectangular, -2 - 0.5j), (polar, -2.5), (decibel, -2)])
def test_each_law_across_half_a_turn(law, middle):
    ends = np.array([1j, -4 - 2j]) if law is rectangular else from_db(0, [170, -170]) * [1, 4]
    assert interpolate([[0, 10]], ends, [[0, 5, 10, 11]], law) == pytest.approx([ends[0], middle, ends[1], ends[1]])


@given(st.integers(0, 1000))
def test_a_continued_grid_agrees_with_scipy(seed):
    random = np.random.default_rng(seed)
    axes = [np.cumsum(0.1 + random.random(rows)) for rows in random.integers(2, 6, size=3)]
    table, at = random.normal(size=(*map(len, axes), 2)), random.uniform(-1, 5, (3, 20))
    expected = RegularGridInterpolator(axes, table, bounds_error=False, fill_value=None)(at.T)
    np.testing.assert_allclose(interpolate(axes, table, at, extend=True), expected, atol=1e-8)


def test_an_unknown_value_spoils_only_the_points_that_lean_on_it():
    found = interpolate([[0, 1, 2]], np.array([1, np.nan, 3]), [[0, 0.5, 2]])
    np.testing.assert_array_equal(found, [1, np.nan, 3])


@given(st.integers(1, 500), st.integers(3, 100), st.booleans())
def test_thinning_keeps_both_ends_and_the_order(count, most, favour_low):
    kept = thinned(np.arange(count), most, favour_low)
    assert (kept[0], kept[-1]) == (0, count - 1)
    assert len(kept) <= most
    assert (np.diff(kept) > 0).all()
