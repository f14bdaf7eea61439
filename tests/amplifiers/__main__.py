from tests.amplifiers import CLASS_AB, MULTISINES, PULSES, SUPPLIED_SETS, TWO_STAGE

for role in ("train", "check"):
    for amplifier in (CLASS_AB, TWO_STAGE):
        amplifier.store_sweep(role)
    for each in SUPPLIED_SETS:
        each.store(role)
for response in (*MULTISINES, *PULSES):
    response.store()
