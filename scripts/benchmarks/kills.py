"""Kills the product at random moments, or fills its disk, and checks that nothing is lost.

Each command runs in a fork of this process, which has done the imports, so a kill lands in the work and not in
start-up. After each kill the next command must work unaided, all that was acknowledged must be there, every note
must be whole, `git fsck` must be clean, and running the command again must finish its job.

A full disk is a small tmpfs, so `--full-disk` needs a mount namespace: start it with `unshare --map-root-user --mount`.
"""

import argparse
import gc
import importlib
import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import bench
import kill_scenes
from kill_rig import Fault, Rig, serve_model

_SIGNALS = (signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGHUP)
_FULL = "full disk"
_PAGE, _MOST_PAGES = 4096, 200
_PRELOADED = (
    "elroy_like.forget.purge.apply",
    "elroy_like.history.undo",
    "elroy_like.index.ranking.searching",
    "elroy_like.maintenance.nightly",
    "elroy_like.models.hosted.model",
    "elroy_like.sources.importing",
    "elroy_like.sync.exchange",
    "elroy_like.ui.views.forgetting",
    "elroy_like.ui.views.replies",
    "git",
    "openai.resources",
    "ruamel.yaml",
    "tomlkit",
)


@contextmanager
def _disk(folder: Path, is_small: bool) -> Iterator[Path]:
    folder.mkdir()
    if is_small:
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", folder], check=True)
    try:
        yield folder
    finally:
        if is_small:
            subprocess.run(["umount", "--lazy", folder], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", action="append", choices=list(kill_scenes.SCENES), help="Repeatable.")
    parser.add_argument("--full-disk", action="store_true", help="Half of the faults are a disk that runs full.")
    options = parser.parse_args()
    chance = random.Random(options.seed)
    names = options.only or list(kill_scenes.SCENES)
    kills: Counter[tuple[str, str]] = Counter()
    faults = []
    started = time.monotonic()
    with bench.scratch_home() as home, serve_model() as address, _disk(home / "disk", options.full_disk) as disk:
        os.environ.update(ELROY_LIKE_CHAT_MODEL="openai/scripted", ELROY_LIKE_API_BASE=address, GIT_CONFIG_NOSYSTEM="1")
        for module in _PRELOADED:
            importlib.import_module(module)
        gc.freeze()  # or each fork's collector would copy every page
        spans: dict[str, float] = {}  # how long each command takes; its first run is left alone, to learn that
        attempt = 0
        while kills.total() < options.kills:
            name, number = names[kills.total() % len(names)], chance.choice(_SIGNALS)
            delay = chance.uniform(0, spans[name]) if name in spans else None
            is_full = options.full_disk and name in spans and chance.random() < 0.5
            room = _PAGE * int(_MOST_PAGES ** chance.random() - 1) if is_full else None
            kind, how = (_FULL, f"with {room} bytes") if is_full else (number.name, f"after {delay or 0:.3f} s")
            with Rig(disk / f"try-{(attempt := attempt + 1)}", number, delay, chance.random() < 0.5, room) as rig:
                try:
                    kill_scenes.SCENES[name](rig)
                except Fault as fault:
                    faults.append(f"{name}, {kind} {how}: {fault}")
                    print(faults[-1], flush=True)
            if rig.was_killed:
                kills[name, kind] += 1
            elif rig.seconds:
                spans[name] = rig.seconds
            else:
                sys.exit(f"{name} failed before its command was started.")
    for name in names:
        kinds = dict.fromkeys([*(each.name for each in _SIGNALS), _FULL])
        print(f"{name:10}" + "".join(f"{kills[name, each]:5} {each}" for each in kinds))
    print(f"{kills.total()} kills, {len(faults)} faults, {time.monotonic() - started:.0f} s")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
