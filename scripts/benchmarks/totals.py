"""`total` beside `list`, with 5,000 and 50,000 entries in the journal: fourteen a day, each with a random amount."""

import random
from datetime import date, timedelta
from pathlib import Path

import bench

_ENTRIES_A_DAY = 14


def write_journal(vault: Path, entries: int) -> None:
    chance, things = random.Random(0), bench.sentences(2000)
    (vault / "memories" / "journal").mkdir(parents=True)
    for number in range(entries):
        day = date(2026, 1, 1) - timedelta(number // _ENTRIES_A_DAY)
        with (vault / "memories" / "journal" / f"{day}.md").open("a") as file:
            amount = f"{chance.randint(1, 20_000) / 100:.2f} {chance.choice(('GBP', 'EUR'))}"
            print(f"- {8 + number % _ENTRIES_A_DAY:02}:15 {chance.choice(things)} [spent:: {amount}]", file=file)


def main() -> None:
    with bench.scratch_home() as home:
        for entries in (5000, 50_000):
            command = [*bench.COMMAND, "--vault", str(home / str(entries))]
            bench.run([*command, "init"])
            write_journal(home / str(entries), entries)
            for arguments in (
                "list",
                "list --json",
                "total spent",
                "total spent --by month",
                "total spent --matching kayak",
            ):
                seconds, _ = bench.median_run([*command, *arguments.split()], times=3)
                print(f"{entries:,} entries, {arguments}: {seconds:.2f} s")


if __name__ == "__main__":
    main()
