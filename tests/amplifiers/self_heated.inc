// A class-AB stage for 2.4 GHz whose transistor heats itself: 10 C/W, with a time constant of 150 ns.
subckt self_heated (in out)
  vgg (vg 0) vsource dc=-2.75
  vdd (vd 0) vsource dc=28
  c1 (in a) capacitor c=2.0p
  ca (in 0) capacitor c=2.0p
  l1 (a b) inductor l=4.6n
  r1 (b g) resistor r=12
  r2 (g vg) resistor r=200
  q1 (d g 0 heat) heated_fet
  rth (heat 0) resistor r=10 noisy=0
  cth (heat 0) capacitor c=15n
  l2 (d vd) inductor l=0.9n
  c2 (d 0) capacitor c=4.2p
  c3 (d out) capacitor c=15p
ends
