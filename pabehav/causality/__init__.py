"""What a causal, stable two-port can make of given S-parameters. Both `circuit` and `health` build on it."""
