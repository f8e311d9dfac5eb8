"""What the benchmarks share: a scratch home, generated notes, and timing a command."""

import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from unittest import mock

from elroy_like import config, environment

COMMAND = [sys.executable, "-P", "-m", "elroy_like"]
_PEOPLE = "Ana Tomas Ines Mika Oona Bea Ravi Noor Lena Joost Priya Emeka Sofia Hugo Yuki Dara"
_VERBS = "bought repaired borrowed painted sold recommended lost found ordered returned cleaned measured"
_COLOURS = "red old tiny wooden spare striped heavy cheap antique folding green electric"
_THINGS = "kayak kettle violin ladder bicycle lamp tent camera sofa guitar drill teapot rug printer clock scarf"
_PLACES = "Leeds Porto Ghent Oslo Turin Kyoto Lyon Cork Graz Bergen Quito Accra"
_REASONS = (
    "before the wedding",
    "because the last one broke",
    "as a birthday present",
    "after the flood in the cellar",
    "for the school fair",
    "on the way to the airport",
    "while the shop had a sale",
)
# A process's peak memory starts from that of its parent, so a small process starts each measured command.
_MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


@contextmanager
def scratch_home() -> Iterator[Path]:
    """No settings or vault of the user's are read or written. Only the model cache is shared."""
    environment.prepare()
    before = dict(os.environ)
    with tempfile.TemporaryDirectory(prefix="elroy-like-benchmark-") as folder:
        os.environ.setdefault("XDG_CACHE_HOME", str(config.cache_path().parent))
        os.environ.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))
        for name in [name for name in os.environ if name.startswith(("ELROY_LIKE_", "PYTHONDONTWRITEBYTECODE"))]:
            del os.environ[name]
        os.environ.update(HOME=folder, XDG_CONFIG_HOME=f"{folder}/.config")
        try:
            yield Path(folder).resolve()
        finally:
            os.environ.clear()
            os.environ.update(before)


@contextmanager
def clock_at(moment: datetime) -> Iterator[None]:
    """Stop the product's clock."""
    with mock.patch("elroy_like.clock.now", lambda zone=UTC: moment.astimezone(zone)):
        yield


def environment_of(checkout: Path) -> dict[str, str]:
    """The variables that run a checkout's code. An earlier one shares the converted models, and no other cache."""
    variables = {"PYTHONPATH": str(checkout.resolve())}
    if checkout.resolve() != Path(__file__).resolve().parents[2]:
        models = checkout.resolve() / ".cache" / "elroy-like" / "models"
        if not models.is_symlink():
            models.parent.mkdir(parents=True, exist_ok=True)
            models.symlink_to(config.cache_path() / "models")
        variables["XDG_CACHE_HOME"] = str(models.parents[1])
    return variables


def sentences(count: int, seed: int = 0) -> list[str]:
    """Distinct fictional facts."""
    chance = random.Random(seed)
    found: dict[str, None] = {}
    while len(found) < count:
        who, did, kind, thing, place = (chance.choice(w.split()) for w in (_PEOPLE, _VERBS, _COLOURS, _THINGS, _PLACES))
        found[f"{who} {did} the {kind} {thing} in {place} {chance.choice(_REASONS)}."] = None
    return list(found)


def write_notes(vault: Path, texts: Sequence[str], prefix: str = "n", fields: str = "") -> None:
    (vault / "memories").mkdir(parents=True, exist_ok=True)
    for number, body in enumerate(texts):
        key = f"{prefix}{number:06}"
        (vault / "memories" / f"note-{key}.md").write_text(
            f"---\nid: {key}\ncreated_at: 2026-01-05\n{fields}---\n{body}\n"
        )


def run(command: Sequence[str]) -> tuple[float, float]:
    """Seconds and peak megabytes. It fails if the command does."""
    ended = subprocess.run([sys.executable, "-S", "-c", _MEASURE, *command], stdout=subprocess.PIPE, check=False)
    if ended.returncode:
        raise SystemExit(f"Failed: {' '.join(command)}")
    seconds, peak = map(float, ended.stdout.split())
    return seconds, peak / (2**20 if sys.platform == "darwin" else 2**10)


def median_run(command: Sequence[str], times: int = 5) -> tuple[float, float]:
    """After one run that is not counted."""
    seconds, megabytes = zip(*[run(command) for _ in range(times + 1)][1:], strict=True)
    return statistics.median(seconds), max(megabytes)


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started
