"""Stable rational functions of frequency, fitted within bounds. Both `circuit` and `health` build on them."""
