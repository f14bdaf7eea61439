"""The amplifier into a load other than 50 ohm."""

from pabehav.metrics import from_db
from pabehav.surrogates.block import Point


def terminated(point: Point) -> Point:
    """`gain` = b2 / a1 and `gamma_in` = b1 / a1, if the wave from the load, a2 = load b2, changes no compression:

    b2 = S21(drive) a1 + S22 a2        b1 = S11(drive) a1 + S12 a2

    In small signal this is the exact two-port.
    """
    gain = from_db(point["gain_db"], point["phase_deg"]) / (1 - point["small_signal_s22"] * point["load"])
    return {"gain": gain, "gamma_in": point["s11"] + point["s12"] * point["load"] * gain}
