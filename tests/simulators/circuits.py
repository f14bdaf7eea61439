"""Circuits whose answers can be worked by hand, each written for both simulators."""

import numpy as np

from pabehav.simulators import TwoPort

CUBIC = {
    "ngspice": (
        "cubic.lib",
        """.subckt amp a b ref params: trise=0
ra a ref 100 noisy=0
bgain g ref v=10*(1-0.002*(temper+trise))*(v(a,ref)-0.05*v(a,ref)*v(a,ref)*v(a,ref))
rb g b 50 noisy=0
cb b ref 2e-12
.ends
""",
    ),
    "vacask": (
        "cubic.va",
        """`include "disciplines.vams"
module amp(a, b, ref);
  inout a, b, ref;
  electrical a, b, ref;
  (* type="instance" *) parameter real trise = 0;
  analog begin
    I(a, ref) <+ V(a, ref) / 100;
    I(b, ref) <+ ddt(2e-12 * V(b, ref)) + (V(b, ref) - 10 * (1 - 0.002 * ($temperature - 273.15 + trise))
                 * (V(a, ref) - 0.05 * V(a, ref) * V(a, ref) * V(a, ref))) / 50;
  end
endmodule
""",
    ),
}
LOSSY = {
    "ngspice": ("lossy.cir", ".subckt lossy a b\nr1 a m 20\nl1 m b 5e-9\nr2 m 0 150\nc1 a 0 1e-12\n.ends\n"),
    "vacask": (
        "lossy.inc",
        "subckt lossy (a b)\nr1 (a m) resistor r=20\nl1 (m b) inductor l=5e-9\nr2 (m 0) resistor r=150\n"
        "c1 (a 0) capacitor c=1e-12\nends\n",
    ),
}


def written(folder, name, text, **parameters):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(text)
    return TwoPort.from_file(folder / name, **parameters)


def cubic_s(freq_hz, temp_c):
    pole = 1 / (1 + 2j * np.pi * np.asarray(freq_hz) * 25 * 2e-12)
    s = np.zeros((*pole.shape, 2, 2), complex)
    s[..., 0, 0], s[..., 1, 0], s[..., 1, 1] = 1 / 3, 4 / 3 * 5 * (1 - 0.002 * temp_c) * pole, pole - 1
    return s


def cubic_input_volts(pin_dbm):
    return 4 / 3 * np.sqrt(0.1 * 10 ** (np.asarray(pin_dbm) / 10))
