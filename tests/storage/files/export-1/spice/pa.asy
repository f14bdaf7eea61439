Version 4
SymbolType CELL
LINE Normal -32 -32 32 0
LINE Normal 32 0 -32 32
LINE Normal -32 32 -32 -32
LINE Normal -48 0 -32 0
LINE Normal 32 0 48 0
LINE Normal 0 16 0 48
WINDOW 0 0 -40 Left 2
WINDOW 3 16 32 Left 2
WINDOW 39 16 56 Left 2
SYMATTR Prefix X
SYMATTR Value pa
SYMATTR SpiceLine trise=0
SYMATTR ModelFile pa.ltspice.lib
SYMATTR Description pa: written by pabehav 0.1.0
PIN -48 0 NONE 8
PINATTR PinName rf_in
PINATTR SpiceOrder 1
PIN 48 0 NONE 8
PINATTR PinName rf_out
PINATTR SpiceOrder 2
PIN 0 48 NONE 8
PINATTR PinName ref
PINATTR SpiceOrder 3
