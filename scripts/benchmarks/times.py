"""How many typed times `remind` reads, and how many it reads right.

DATA is a folder with typed-times.jsonl (TOPv2's time slots: {"words"}) and resolved-times.jsonl (cases of Microsoft's
Recognizers-Text: {"language", "words", "now", "right"}). Every third line is set aside, and only its totals are shown.
"""

import argparse
import inspect
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from datetime import UTC, date, datetime
from pathlib import Path

import bench

from elroy_like import Assistant
from elroy_like.errors import ElroyError

_WEEKDAY_MORNING = "2027-02-10T06:00:00"  # the clock for rows that give none


def due(assistant: Assistant, words: str, now: str) -> date | datetime | None:
    """What `remind` makes of the words, or None if it refuses them."""
    try:
        with bench.clock_at(datetime.fromisoformat(now).replace(tzinfo=UTC)):
            return assistant.remind("Measure", at=words).due
    except ElroyError:
        return None


def verdict(found: date | datetime | None, right: str | None) -> str:
    if not found:
        return "refused"
    if not right:
        return "read"
    return "right" if found.isoformat().replace("T", " ").startswith(right) else "wrong"


def measure(data: Path, shows_misses: bool) -> None:
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(HOME=home, XDG_CONFIG_HOME=home, XDG_DATA_HOME=home, ELROY_LIKE_TIMEZONE="UTC")
        vault = Path(home) / "vault"
        subprocess.run(
            [sys.executable, "-P", "-m", "elroy_like", "init", "--vault", vault], check=True, capture_output=True
        )
        with Assistant(vault) as assistant:
            for name in ("typed-times", "resolved-times"):
                counts: dict[str, Counter[str]] = {"tuned": Counter(), "set aside": Counter()}
                for number, line in enumerate((data / f"{name}.jsonl").read_text("utf-8").splitlines(), 1):
                    row, part = json.loads(line), "tuned" if number % 3 else "set aside"
                    found = due(assistant, row["words"], row.get("now", _WEEKDAY_MORNING))
                    counts[part][result := verdict(found, row.get("right"))] += 1
                    if shows_misses and part == "tuned" and result in ("refused", "wrong"):
                        print(f"    {result}: {row} -> {found}")
                for part, count in (counts | {"all": counts["tuned"] + counts["set aside"]}).items():
                    shares = ", ".join(f"{key} {n} ({n / count.total():.1%})" for key, n in sorted(count.items()))
                    print(f"  {name}, {part}, {count.total()} rows: {shares}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", metavar="DATA", type=Path)
    parser.add_argument("--released", metavar="CHECKOUT", type=Path, help="Also measure the code in this folder.")
    parser.add_argument("--misses", action="store_true", help="List the tuned rows that were refused or wrong.")
    arguments = parser.parse_args()
    print(Path(inspect.getfile(Assistant)).parent.parent, flush=True)
    measure(arguments.data, arguments.misses)
    if arguments.released:
        subprocess.run(
            [sys.executable, __file__, arguments.data],
            env=_ENVIRONMENT | {"PYTHONPATH": str(arguments.released)},
            check=True,
        )


_ENVIRONMENT = dict(os.environ)

if __name__ == "__main__":
    main()
