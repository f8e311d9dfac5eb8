"""How long the user waits for the default model, in this checkout and in an earlier one, with 1,000 notes.

Usage: python scripts/benchmarks/waiting.py [EARLIER_CHECKOUT]
"""

import os
import resource
import statistics
import sys
import time
from contextlib import closing
from pathlib import Path

import bench

from elroy_like.chat import turn
from elroy_like.chat.conversation import Conversation
from elroy_like.ui.shell import Shell

_TURNS = (
    "Who repaired the kayak?",
    "What is the capital of Kenya?",
    "Where did Ravi buy the lamp?",
    "Suggest a snack.",
    "Good morning! How are you?",
    "What did Yuki lose in Oslo?",
)


def first_tokens(vault: Path) -> None:
    """From sending a message to the first piece of its reply, in a chat that has warmed up while the user typed."""
    times = []
    with closing(Shell()) as shell:  # It opens a vault in the same way in each version.
        shell.vault = vault
        space = shell.space
        space.vectors.refresh()
        for message in _TURNS:
            with closing(Conversation(space)) as conversation:
                turn.warm(conversation)
                with closing(turn.take(conversation, message)) as events:
                    started = time.perf_counter()
                    next(event for event in events if isinstance(event, str))
                    times.append(time.perf_counter() - started)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"  First token: {_spread(times)}; {peak:.0f} MB", file=sys.stderr)


def cold_asks(vault: Path) -> None:
    times, megabytes = [], []
    for message in _TURNS:
        seconds, peak = bench.run([*bench.COMMAND, "--vault", str(vault), "ask", message])
        times.append(seconds)
        megabytes.append(peak)
    print(f"  Cold ask, to its end: {_spread(times)}; {max(megabytes):.0f} MB", file=sys.stderr)


def _spread(times: list[float]) -> str:
    return f"median {statistics.median(times):.1f} s ({', '.join(f'{seconds:.1f}' for seconds in times)})"


def main(home: Path, checkouts: list[Path]) -> None:
    for number, checkout in enumerate(checkouts):
        print(checkout, file=sys.stderr)
        os.environ.update(bench.environment_of(checkout))
        bench.write_notes(vault := home / f"vault-{number}", bench.sentences(1000))
        bench.run([sys.executable, __file__, "--first-tokens", str(vault)])
        for transcript in vault.glob("conversations/**/*.jsonl"):
            transcript.unlink()
        cold_asks(vault)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--first-tokens"]:
        first_tokens(Path(sys.argv[2]))
    else:
        with bench.scratch_home() as scratch:
            main(scratch, [Path(__file__).parents[2], *map(Path, sys.argv[1:])])
