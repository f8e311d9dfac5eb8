"""How much each measure of a match counts, beside its meaning. scripts/benchmarks/fit.py fits them."""

import json
from importlib.resources import files

WEIGHTS: dict[str, float] = json.loads(files(__package__).joinpath("weights.json").read_text(encoding="utf-8"))
