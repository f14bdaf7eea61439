// One tuned stage for 2.4 GHz, biased under its threshold: the gain expands before it compresses.
subckt class_ab (in out)
  vgg (vg 0) vsource dc=-2.76
  vdd (vd 0) vsource dc=28
  c1 (in a) capacitor c=2.0p
  ca (in 0) capacitor c=2.0p
  l1 (a b) inductor l=4.6n
  r1 (b g) resistor r=12
  r2 (g vg) resistor r=200
  q1 (d g 0) fet w=1.0 drift=0.02
  l2 (d vd) inductor l=0.9n
  c2 (d 0) capacitor c=4.2p
  r3 (d vd) resistor r=150
  c3 (d out) capacitor c=15p
ends
