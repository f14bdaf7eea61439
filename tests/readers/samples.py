"""Small files with values that can be checked by eye."""

import numpy as np

ROWS = "1000 0.1 0.2 10 1 0.01 0.02 0.3 -0.4\n2000 0.2 0.1 8 -3 0.02 0.01 0.4 -0.3\n"
TOUCHSTONE = "# MHz S RI R 50\n" + ROWS
S = np.array([[[0.1 + 0.2j, 0.01 + 0.02j], [10 + 1j, 0.3 - 0.4j]], [[0.2 + 0.1j, 0.02 + 0.01j], [8 - 3j, 0.4 - 0.3j]]])

SWEEP_TITLES = "temp_c,freq_hz,pin_dbm,pout_dbm"
SWEEP_ROWS = [[t, 2.4e9, pin, pout - t / 100] for t in (-40, 85) for pin, pout in ((0, 20.5), (10, 30.25), (20, 36))]
SWEEP = SWEEP_TITLES + "\n" + "".join(",".join(f"{value:.12g}" for value in row) + "\n" for row in SWEEP_ROWS)


def sweep_rows(data):
    sweep = data.sweep
    return np.column_stack([sweep.temp_c, sweep.freq_hz, sweep.pin_dbm, sweep.pout_dbm])
