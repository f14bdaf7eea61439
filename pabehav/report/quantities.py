"""The validator's quantities, as a page names them."""

# The name within a sentence, and the unit of an error.
QUANTITIES = {
    "s21_db": ("gain", "dB"),
    "s21_deg": ("phase", "deg"),
    "s11": ("S11", ""),
    "s22": ("S22", ""),
    "s12": ("S12 times the gain", ""),
    "pout_db": ("output power", "dB"),
    "pout_deg": ("phase under drive", "deg"),
    "p1db_db": ("P1dB", "dB"),
    "psat_db": ("Psat", "dB"),
    "nf_db": ("noise figure", "dB"),
    "driven_s11": ("S11 under drive", ""),
    "idq_pct": ("quiescent current", "%"),
    "idd_pct": ("supply current", "%"),
    "h2_db": ("second harmonic", "dB"),
    "h3_db": ("third harmonic", "dB"),
    "load_db": ("output power up to 2:1", "dB"),
    "load_deg": ("phase up to 2:1", "deg"),
    "far_load_db": ("output power up to 3:1", "dB"),
    "far_load_deg": ("phase up to 3:1", "deg"),
    "load_s11": ("S11 into a load", ""),
    "load_idd_pct": ("current into a load", "%"),
}
