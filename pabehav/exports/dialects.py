"""How the SPICE dialects differ. One template prints them all, and the validator holds each to its rules."""

from dataclasses import dataclass, field

# A pattern that must not occur, and why.
PORTABLE = {
    r"\*\*|\^|\b(pwr|pow)\(": "a power, whose sign or meaning differs between simulators",
    r"\blog\(": "log(), whose base differs between simulators",
    r"\b(if|limit)\(": "if() or limit(), which are not portable",
    r"(?<![\w.])\d+\.?\d*(meg|[tgkmunpf])\b": "a number with a suffix, whose meaning differs between simulators",
    r"^\.subckt(?!.*params:).*=": "a parameter without params:",
}


@dataclass(frozen=True)
class Dialect:
    title: str
    temperature: str  # the simulator's temperature in Celsius, inside an expression
    run_hint: str
    set_temperature: str = ".temp {}"
    expression: str = "{}"  # what encloses a behavioural source's expression
    leak: str = ""  # the value of a resistor from each node to ground, where a G source is not taken for a DC path
    prints: bool = True  # whether it obeys .print
    forbidden: dict[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.title.lower()


DIALECTS = {
    dialect.name: dialect
    for dialect in (
        Dialect(
            "ngspice",
            temperature="temper",
            run_hint="run: ngspice -b {}",
            forbidden={r"\btemp\b": "temp, which ngspice calls temper", r"\bnoiseless\b": "LTspice's noiseless"},
        ),
        Dialect(
            "LTspice",
            temperature="temp",
            run_hint="open and run {}, then plot V(hot) and V(cold)",
            leak="1e12 noiseless",
            prints=False,
            forbidden={r"\btemper\b": "temper, which LTspice calls temp", r"\bnois[ye]=": "ngspice's noisy="},
        ),
        Dialect(
            "Xyce",
            temperature="temp",
            run_hint="run: Xyce {}",
            set_temperature=".options device temp={}",
            expression="{{{}}}",
            forbidden={
                r"^b\S* \S+ \S+ [vi]=(?!\{.*\}$)": "an expression without braces",
                r"\bnoiseless\b|\bnois[ye]=": "a noise switch, which Xyce's resistors lack",
            },
        ),
    )
}
