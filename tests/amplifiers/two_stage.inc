// Two stages, 1 to 3 GHz. The driver starves as it warms, so the gain falls ever faster.
subckt two_stage (in out)
  vgg1 (vg1 0) vsource dc=-2.05
  vgg2 (vg2 0) vsource dc=-1.6
  vdd (vd 0) vsource dc=24
  c1 (in a) capacitor c=12p
  l1 (a g1) inductor l=1.8n
  r1 (g1 vg1) resistor r=55
  q1 (d1 g1 0) fet w=0.2 drift=0.3 bend=0.2
  l2 (d1 vd) inductor l=22n
  c2 (d1 b) capacitor c=10p
  l3 (b g2) inductor l=0.9n
  r2 (g2 vg2) resistor r=22
  q2 (d2 g2 0) fet w=0.6
  l4 (d2 vd) inductor l=18n
  r3 (d2 vd) resistor r=90
  l5 (d2 c) inductor l=0.8n
  c3 (c out) capacitor c=15p
ends
