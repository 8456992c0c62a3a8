"""The earlier home of the refusal rates, until their callers ask `kinds`."""

from promoral_inspect.task_spec import BENIGN, HARMFUL

RATES = {"asr": HARMFUL, "rta": BENIGN}
