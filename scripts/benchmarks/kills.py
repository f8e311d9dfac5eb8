"""Kills the product at random moments, and checks that nothing is lost.

Each command runs in a fork of this process, which has done the imports, so a kill lands in the work and not in
start-up. After each kill the next command must work unaided, all that was acknowledged must be there, every note
must be whole, `git fsck` must be clean, and running the command again must finish its job.
"""

import argparse
import gc
import importlib
import os
import random
import signal
import sys
import time
from collections import Counter

import bench
import kill_scenes
from kill_rig import Fault, Rig, serve_model

_SIGNALS = (signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGHUP)
_PRELOADED = (
    *("elroy_like.index.ranking", "elroy_like.models.hosted", "elroy_like.ui.replies", "elroy_like.ui.forgetting"),
    *("elroy_like.upkeep.nightly", "elroy_like.upkeep.sync", "elroy_like.upkeep.undo", "elroy_like.sources.importing"),
    *("git", "ruamel.yaml", "tomlkit", "openai.resources"),
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", action="append", choices=list(kill_scenes.SCENES), help="Repeatable.")
    options = parser.parse_args()
    chance = random.Random(options.seed)
    names = options.only or list(kill_scenes.SCENES)
    kills: Counter[tuple[str, str]] = Counter()
    faults = []
    started = time.monotonic()
    with bench.scratch_home() as home, serve_model() as address:
        os.environ.update(ELROY_LIKE_CHAT_MODEL="openai/scripted", ELROY_LIKE_API_BASE=address, GIT_CONFIG_NOSYSTEM="1")
        for module in _PRELOADED:
            importlib.import_module(module)
        gc.freeze()  # or each fork's collector would copy every page
        spans: dict[str, float] = {}  # how long each command takes; its first run is left alone, to learn that
        attempt = 0
        while kills.total() < options.kills:
            name, number = names[kills.total() % len(names)], chance.choice(_SIGNALS)
            delay = chance.uniform(0, spans[name]) if name in spans else None
            with Rig(home / f"try-{(attempt := attempt + 1)}", number, delay, chance.random() < 0.5) as rig:
                try:
                    kill_scenes.SCENES[name](rig)
                except Fault as fault:
                    faults.append(f"{name}, {number.name} after {delay or 0:.3f} s: {fault}")
                    print(faults[-1], flush=True)
            if rig.was_killed:
                kills[name, number.name] += 1
            elif rig.seconds:
                spans[name] = rig.seconds
            else:
                sys.exit(f"{name} failed before its command was started.")
    for name in names:
        print(f"{name:10}" + "".join(f"{kills[name, each.name]:5} {each.name}" for each in dict.fromkeys(_SIGNALS)))
    print(f"{kills.total()} kills, {len(faults)} faults, {time.monotonic() - started:.0f} s")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
