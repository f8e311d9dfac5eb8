"""The default chat model's engine: how close it is to the same model in bf16, and what the decoder's shortcuts save.

Usage: python scripts/benchmarks/chat_model.py [fidelity] [decoding]
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import bench
import numpy as np

from elroy_like import config
from elroy_like.chat.tools import toolbox
from elroy_like.models import hub, interface
from elroy_like.models.embedded import learning, rendering
from elroy_like.models.embedded.model import EmbeddedModel, load_runtime
from elroy_like.report import Reporter

_NAME = config.EMBEDDED_MODEL.removeprefix("local/")
_WRITTEN = 100
_REQUESTS = (
    "Set a reminder to call the plumber about the boiler tomorrow at 9 am",
    "Put oat milk, washing-up liquid and two lemons on my shopping list",
    "Can you schedule lunch with Priya for next Friday at noon?",
    "Please keep in mind that my passport is in the blue folder",
    "I need an alert every Monday at 7 pm to put the bins out",
    "Take the tent off my packing list",
    "Move the dentist to Thursday at half past three",
    "What is on my agenda next week?",
)


def write(engine: str, folder: Path) -> None:
    """In a process of its own. The second engine is fed the tokens that the first wrote, so the logits compare."""
    if engine == "onnxruntime":
        model = load_runtime(_NAME, Reporter())
    else:
        from elroy_like.models.embedded.transformers_runtime import TransformersRuntime

        model = TransformersRuntime(hub.fetch(_NAME, Reporter()), 4096)
    model.settle_in()
    if engine == "onnxruntime":
        question = " ".join(bench.sentences(8)) + " Tell a story about these people."
        np.save(folder / "prompt.npy", model.render(rendering.turns_of(interface.request("chat", question))))
    tokens, cache = np.load(folder / "prompt.npy").tolist(), model.new_cache()
    started = time.perf_counter()
    logits = [model.feed(cache, start, tokens[start : start + 64])[0] for start in range(0, len(tokens), 64)][-1:]
    read = time.perf_counter()
    path = logits if engine == "onnxruntime" else np.load(folder / "onnxruntime.npy")
    for step in range(_WRITTEN):
        logits.append(model.feed(cache, len(tokens) + step, [int(path[step].argmax())])[0])
    rates = len(tokens) / (read - started), _WRITTEN / (time.perf_counter() - read)
    print(f"{engine}: reads {rates[0]:.0f} and writes {rates[1]:.1f} tokens a second", file=sys.stderr)
    np.save(folder / f"{engine}.npy", np.stack(logits))


def fidelity(home: Path) -> None:
    hub.fetch(_NAME, Reporter())  # Both engines then start from this one download.
    distributions = []
    for engine in ("onnxruntime", "transformers"):
        _, megabytes = bench.run([sys.executable, __file__, "--write", engine, str(home)])
        print(f"{engine}: {megabytes:.0f} MB")
        logits = np.load(home / f"{engine}.npy").astype(np.float64)
        distributions.append(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True))
    ours, theirs = distributions
    print(f"Mean KL divergence from bf16: {(np.exp(theirs) * (theirs - ours)).sum(axis=1).mean():.4f}")


def decoding(home: Path) -> None:
    """Each prompt is read before the clock starts, so only the writing is timed."""
    model = EmbeddedModel(config.EMBEDDED_MODEL, Reporter(), lambda usage: None)
    tools = [tool.spec for tool in toolbox.offered(is_private=False)]

    def calls(request: interface.Request) -> object:
        return [(call.name, call.arguments) for call in model.stream(request) if isinstance(call, interface.ToolCall)]

    def notes(request: interface.Request) -> object:
        return model.complete(request.prompt, request.exchanges[-1].message, f"start: notes\n{learning.NOTES_GRAMMAR}")

    compare("Tool calls", model, [interface.request("chat", words, tools=tools) for words in _REQUESTS], calls)
    compare("Notes", model, [interface.request("note", f"User: {words}") for words in bench.sentences(6)], notes)


def compare(
    label: str, model: EmbeddedModel, requests: list[interface.Request], work: Callable[[interface.Request], object]
) -> None:
    seconds, same = {True: 0.0, False: 0.0}, 0
    for request in requests:
        results = []
        for model.uses_shortcuts in (True, False):
            model.warm(request)
            started = time.perf_counter()
            results.append(work(request))
            seconds[model.uses_shortcuts] += time.perf_counter() - started
        same += results[0] == results[1]
    print(
        f"{label}: {seconds[True]:.1f} s against {seconds[False]:.1f} s by plain decoding, "
        f"{seconds[False] / seconds[True]:.2f} times as fast. {same} of {len(requests)} results are the same."
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (fidelity, decoding)}
    with bench.scratch_home() as scratch:
        if sys.argv[1:2] == ["--write"]:
            write(sys.argv[2], Path(sys.argv[3]))
        else:
            for name in sys.argv[1:] or parts:
                parts[name](scratch)
