"""How well the default model tells passwords, and requests not to remember, from other messages.

Usage: python scripts/benchmarks/off_the_record.py ANSWERS [tuning|set-aside]...

The messages in cases/off-the-record are fictional, model-written and model-labelled. ANSWERS keeps the model's answers.
"""

import json
import sys
from pathlib import Path

import bench
from learning_trial import trial
from recording import RecordedModel

from elroy_like.memory.checks import privacy
from elroy_like.memory.checks.judges import Judges
from elroy_like.models.learning import KeepOut


def measure(judges: Judges, part: str) -> None:
    rows = map(json.loads, (Path(__file__).parent / "cases/off-the-record" / f"{part}.jsonl").read_text().splitlines())
    read = [(row["keep_out"], privacy.read_quickly(judges, row["message"]), row["message"]) for row in rows]
    private = [(right, found) for right, found, _ in read if right != "nothing"]
    others = [found for right, found, _ in read if right == "nothing"]
    kept_out = sum(found != "nothing" for _, found in private)
    print(
        f"{part}: {kept_out} of {len(private)} kept out, {sum(right == found for right, found in private)} with the "
        f"right reach; {len(others) - others.count(KeepOut.NOTHING)} of {len(others)} others wrongly kept out"
    )
    for right, found, message in read if part == "tuning" else ():
        if right != found:
            print(f"  {right}, read as {found}: {message}")


if __name__ == "__main__":
    answers = Path(sys.argv[1]).resolve()
    with bench.scratch_home(), trial(RecordedModel(answers)) as vault:
        for name in sys.argv[2:] or ("tuning", "set-aside"):
            measure(Judges(vault.space), name)
