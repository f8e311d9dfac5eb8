"""The embedded chat model under onnxruntime, beside the same model under transformers in bf16.

Usage: python scripts/benchmarks/chat_model.py
"""

import statistics
import sys
import time
from contextlib import closing
from pathlib import Path

import bench
import numpy as np

from elroy_like import config
from elroy_like.chat import turn
from elroy_like.chat.conversation import Conversation
from elroy_like.memory.workspace import Workspace
from elroy_like.models import chat, embedded, hub
from elroy_like.report import Reporter

_NAME = config.EMBEDDED_MODEL.removeprefix("local/")
_WRITTEN = 60
_TURNS = [
    "Who repaired the kayak?",
    "What is the capital of Kenya?",
    "Where did Ravi buy the lamp?",
    "Suggest a snack.",
]


def write(engine: str, folder: Path) -> None:
    """In a process of its own. The second engine is fed the tokens that the first wrote, so the logits compare."""
    if engine == "onnxruntime":
        runtime = embedded.load(_NAME, Reporter())
    else:
        from elroy_like.models.causal import Causal

        runtime = Causal(hub.fetch(_NAME, Reporter()), 4096)
    question = " ".join(bench.sentences(8)) + " Tell a story about these people."
    tokens, cache = runtime.render(chat.request("chat_small", question).messages), runtime.new_cache()
    started = time.perf_counter()
    logits = [runtime.feed(cache, start, tokens[start : start + 64]) for start in range(0, len(tokens), 64)][-1:]
    read = time.perf_counter()
    path = logits if engine == "onnxruntime" else np.load(folder / "onnxruntime.npy")
    for step in range(_WRITTEN):
        logits.append(runtime.feed(cache, len(tokens) + step, [int(path[step].argmax())]))
    rates = len(tokens) / (read - started), _WRITTEN / (time.perf_counter() - read)
    print(f"{engine}: reads {rates[0]:.0f} and writes {rates[1]:.1f} tokens a second", file=sys.stderr)
    np.save(folder / f"{engine}.npy", np.stack(logits))


def first_tokens(home: Path) -> list[float]:
    """From sending a message to the first piece of its reply: search and filter included."""
    bench.write_notes(home / "vault", bench.sentences(1000))
    times = []
    with closing(Workspace(config.load(vault=home / "vault"))) as space:
        space.vectors.refresh()
        for message in _TURNS:
            with closing(Conversation(space)) as conversation:
                turn.warm(conversation)
                with closing(turn.take(conversation, message)) as events:
                    started = time.perf_counter()
                    next(event for event in events if isinstance(event, str))
                    times.append(time.perf_counter() - started)
    return times


def main(home: Path) -> None:
    embedded.converting.converted(_NAME, "elroy_like.models.smollm_graph", reporter=Reporter())  # type: ignore[attr-defined]
    distributions = []
    for engine in ("onnxruntime", "transformers"):
        _, megabytes = bench.run([sys.executable, __file__, engine, str(home)])
        print(f"{engine}: {megabytes:.0f} MB")
        logits = np.load(home / f"{engine}.npy").astype(np.float64)
        distributions.append(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True))
    ours, theirs = distributions
    print(f"Mean KL divergence from bf16: {(np.exp(theirs) * (theirs - ours)).sum(axis=1).mean():.4f}")
    times = first_tokens(home)
    print(f"First token of a short turn: median {statistics.median(times):.1f} s, worst {max(times):.1f} s")


if __name__ == "__main__":
    with bench.scratch_home() as scratch:
        write(sys.argv[1], Path(sys.argv[2])) if len(sys.argv) == 3 else main(scratch)
