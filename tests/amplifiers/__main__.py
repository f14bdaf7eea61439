from tests.amplifiers import CLASS_AB, TWO_STAGE

for amplifier in (CLASS_AB, TWO_STAGE):
    for role in ("train", "check"):
        amplifier.store_sweep(role)
