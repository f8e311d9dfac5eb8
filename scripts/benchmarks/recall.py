"""Evidence recall on public data, through the public API, beside plain cosine search.

Usage: python scripts/benchmarks/recall.py DATA [PART...]
The parts are ranking, documents, unprompted, implied and filter. The last two use the embedded chat model.
"""

import json
import statistics
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import bench
import recall_sets as sets
from recall_sets import Case, Question

from elroy_like import Assistant
from elroy_like.assistant import workspace_of
from elroy_like.memory.checks.judges import Judges
from elroy_like.memory.learn import requests
from elroy_like.memory.recall import recalling, relevance
from elroy_like.models.learning import Proposal

_SAMPLE = 20


@contextmanager
def opened(case: Case) -> Iterator[Assistant]:
    with tempfile.TemporaryDirectory() as folder:
        case.write(Path(folder))
        with Assistant(vault=folder) as assistant:
            yield assistant


def share(case: Case, question: Question, ids: Iterable[str]) -> float:
    return len(question.evidence & {key for found in ids for key in case.covers.get(found, ())}) / len(
        question.evidence
    )


def evaluate(cases: Iterable[Case], k: int) -> tuple[list[float], list[float]]:
    """For each question, the share of its evidence among the first k hits: by cosine, and by our ranking."""
    cosine, ours = [], []
    for case in cases:
        with opened(case) as assistant:
            workspace_of(assistant).vectors.refresh()  # It decides on the embedder.
            embedder, ids = workspace_of(assistant).models.embedder, list(case.texts)
            vectors = embedder.embed(list(case.texts.values()))
            for question in case.questions:
                nearest = (vectors @ -embedder.embed([question.text], "query")[0]).argsort()[:k]
                cosine.append(share(case, question, [ids[row] for row in nearest]))
                ours.append(share(case, question, [hit.id for hit in assistant.recall(question.text, k=k)]))
    return cosine, ours


def report(name: str, cosine: Sequence[float], ours: Sequence[float]) -> None:
    print(
        f"{name}: {100 * statistics.mean(ours):.1f} (cosine {100 * statistics.mean(cosine):.1f}, {len(ours)} questions)"
    )


def ranking(data: Path) -> None:
    report("LoCoMo facts @10", *evaluate(sets.locomo_facts(data), 10))
    report("LoCoMo messages @10", *evaluate(sets.locomo_messages(data), 10))
    report("BEAM @10", *evaluate(sets.beam(data), 10))
    report("PrefEval @5", *evaluate(sets.prefeval(data), 5))
    for path in sorted((data / "xquad").glob("*.json")):
        report(f"XQuAD {path.stem} @3", *evaluate(sets.xquad(data, path.stem), 3))
    cosine, ours = evaluate(sets.chinese(data), 1)
    print(f"Chinese, first hits: {sum(ours):.0f} of {len(ours)} (cosine {sum(cosine):.0f})")


def documents(data: Path) -> None:
    """The documents are the starts of BEAM's assistant replies: real prose, about other things."""
    replies = [said for case in sets.beam(data) for said in case.texts.values() if len(said) > 1200][:1000]
    cases = list(sets.locomo_facts(data))
    for case in cases:
        case.files |= {f"documents/d{number}.md": said[:700] for number, said in enumerate(replies)}
    print(f"LoCoMo facts @10 among {len(replies)} documents: {100 * statistics.mean(evaluate(cases, 10)[1]):.1f}")


def unprompted(data: Path) -> None:
    """What is injected on its scores alone, as by a hook or after a failed filter. Every third question is asked."""
    groups = json.loads((data / "cases" / "no-memory-needed.json").read_text())
    for name, cases in (("facts", sets.locomo_facts(data)), ("messages", sets.locomo_messages(data))):
        needless, in_top_ten, injected = [], 0.0, 0.0
        for case in cases:
            with opened(case) as assistant:
                needless += [bool(strong_ids(assistant, said)) for group in groups.values() for said in group]
                for question in case.questions[::3]:
                    top = {hit.id for hit in assistant.recall(question.text)}
                    in_top_ten += share(case, question, top)
                    injected += share(case, question, top & strong_ids(assistant, question.text))
        print(f"LoCoMo {name}, no filter: {injected / in_top_ten:.1%} of the evidence in the top ten is injected")
        print(f"  {statistics.mean(needless):.1%} of {len(needless)} turns that need no memory inject something")


def strong_ids(assistant: Assistant, message: str) -> set[str]:
    space = workspace_of(assistant)
    return {hit.id for hit in relevance.by_scores(space, recalling.candidates(space, message))}


def implied(data: Path) -> None:
    """Each memory's cues are written by the embedded model, which sees only the memory."""
    pairs = json.loads((data / "cases" / "implicit.json").read_text())
    with opened(Case()) as assistant:
        judges = Judges(workspace_of(assistant))
        written = [
            [cue.strip() for cue in requests.with_traits(judges, Proposal(pair["memory"])).cues] for pair in pairs
        ]
    for label, lists in (("with cues", written), ("without", [[]] * len(pairs))):
        case = next(sets.locomo_facts(data))
        for number, (pair, found) in enumerate(zip(pairs, lists, strict=True)):
            case.add_memory(pair["memory"], {str(number)}, header=f"cues: {json.dumps(found)}\n")
        with opened(case) as assistant:
            offered = [recalling.candidates(workspace_of(assistant), pair["message"]) for pair in pairs]
        reached = sum(any(str(n) in case.covers[hit.id] for hit in hits) for n, hits in enumerate(offered))
        print(f"Implied relevance, {label}: {reached} of {len(pairs)} reach the filter")


def filter_(data: Path) -> None:
    case = next(sets.prefeval(data))
    counts: Counter[tuple[bool, bool]] = Counter()
    with opened(case) as assistant:
        for question in case.questions[:_SAMPLE]:
            offered = recalling.candidates(workspace_of(assistant), question.text)
            kept, _ = relevance.keep(workspace_of(assistant), question.text, (), offered)
            counts.update((hit in kept, share(case, question, [hit.id]) > 0) for hit in offered)
    right = counts[True, True]
    precision, found = (right / max(1, right + counts[wrong]) for wrong in ((True, False), (False, True)))
    print(f"Filter, {counts.total()} PrefEval candidates: precision {precision:.0%}, recall {found:.0%}")


if __name__ == "__main__":
    parts: list[Callable[[Path], None]] = [ranking, documents, unprompted, implied, filter_]
    by_name = {part.__name__.rstrip("_"): part for part in parts}
    if len(sys.argv) < 2 or set(sys.argv[2:]) - by_name.keys():
        sys.exit(__doc__)
    with bench.scratch_home():
        for name in sys.argv[2:] or by_name:
            by_name[name](Path(sys.argv[1]))
