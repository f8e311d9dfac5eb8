"""`why`, `history`, `undo`, `forget`, `sync` and a purge, in a vault of 10,000 notes and 5,000 commits.

The first commit brings half the notes, and each later one adds a note or logs a conversation. The purged word is
in the first commit, so the whole history is rewritten.
"""

import argparse
import json
import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path

import bench

_WORD = "Zorblaxian"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--notes", type=int, default=10_000)
    parser.add_argument("--commits", type=int, default=5_000)
    options = parser.parse_args()
    with bench.scratch_home() as home:
        vault = home / "vault"
        command = [*bench.COMMAND, "--vault", str(vault)]
        bench.run([*command, "init"])
        _fill(vault, options.notes, options.commits)
        bench.run([*command, "list"])
        commits = subprocess.check_output(["git", "-C", vault, "rev-list", "--count", "HEAD"], text=True).strip()
        print(f"{len(list(vault.glob('memories/*.md'))):,} notes, {int(commits):,} commits")
        _show("history ID, first ever", *bench.run([*command, "history", "n000007"]))
        _show("history ID", *bench.median_run([*command, "history", "n000007"]))
        _show("history", *bench.median_run([*command, "history"]))
        _show("why ID", *bench.median_run([*command, "why", "n000007"]))
        rounds = [
            (bench.run([*command, "forget", f"n00000{n}", "--yes"]), bench.run([*command, "undo", "--yes"]))
            for n in range(1, 6)
        ]
        for name, runs in zip(("forget ID", "undo"), zip(*rounds, strict=True), strict=True):
            _show(name, statistics.median(run[0] for run in runs), max(run[1] for run in runs))
        _time_sync(command, home)
        _show("forget --matching --purge", *bench.run([*command, "forget", "--matching", _WORD, "--purge", "--yes"]))
        _show("forget ID --purge", *bench.run([*command, "forget", "n000009", "--purge", "--yes"]))


def _time_sync(command: list[str], home: Path) -> None:
    remote, other = home / "remote.git", home / "other"
    subprocess.run(["git", "init", "--quiet", "--bare", "--initial-branch=main", remote], check=True)
    _show("sync, first ever", *bench.run([*command, "sync", str(remote)]))
    _show("sync, with nothing to do", *bench.median_run([*command, "sync"]))
    subprocess.run(["git", "clone", "--quiet", remote, other], check=True)
    runs = []
    for number in range(3):
        for clone in (other, home / "vault"):
            (clone / f"memories/{clone.name}-{number}.md").write_text(f"Shelf {number} is in the {clone.name} room.\n")
            run = bench.run([*bench.COMMAND, "--vault", str(clone), "sync"])
        runs.append(run)
    _show("sync, with a merge", statistics.median(run[0] for run in runs), max(run[1] for run in runs))


def _show(name: str, seconds: float, megabytes: float) -> None:
    print(f"{name:28}{seconds:7.2f} s{megabytes:7.0f} MB", flush=True)


def _fill(vault: Path, notes: int, commits: int) -> None:
    git = ["git", "-C", str(vault)]
    subprocess.run([*git, "fast-import", "--quiet"], input="".join(_stream(notes, commits)).encode(), check=True)
    subprocess.run([*git, "reset", "--quiet", "--hard"], check=True)


def _stream(notes: int, commits: int) -> Iterator[str]:
    facts = bench.sentences(notes)
    facts[0] = f"My clinic is the {_WORD} one."
    talk = bench.sentences(commits * 2, seed=1)
    waiting = list(enumerate(facts))[::-1]
    logs = commits // 10
    for number in range(commits - 1):
        is_log = number % 10 == 5
        subject = "Log conversation" if is_log else f"Remember: {waiting[-1][1]}"
        yield f"commit refs/heads/main\ncommitter elroy-like <elroy-like@localhost> {1_750_000_000 + number} +0000\n"
        yield _data(f"{subject}\n\nElroy-Operation: {'log' if is_log else 'remember'}\nElroy-Actor: user\n")
        yield "from refs/heads/main^0\n" * (number == 0)
        if is_log:
            records = [
                {
                    "type": "message",
                    "id": f"m{n}",
                    "role": ("user", "assistant")[n % 2],
                    "at": "2026-01-05",
                    "text": said,
                }
                for n, said in enumerate(talk[2 * number - 10 : 2 * number + 10])
            ]
            yield f"M 644 inline conversations/2026/2026-01-05-{number:06}.jsonl\n"
            yield _data("".join(json.dumps(record) + "\n" for record in records))
        for _ in range(0 if is_log else notes - (commits - logs) + 2 if number == 0 else 1):
            position, fact = waiting.pop()
            name = "-".join(fact.lower().split()[:7])
            yield f"M 644 inline memories/{name}-{position}-n00{position // 1000}.md\n"
            yield _data(f"---\nid: n{position:06}\ncreated_at: 2026-01-05\n---\n{fact}\n")


def _data(content: str) -> str:
    return f"data {len(content.encode())}\n{content}\n"


if __name__ == "__main__":
    main()
