"""What the last nightly run left for the next. It holds no note's text, and losing it only repeats some work."""

from datetime import date

from pydantic import AwareDatetime, BaseModel

from elroy_like import files
from elroy_like.vault.vault import Vault


class LastRun(BaseModel):
    at: AwareDatetime | None = None
    problems: list[str] = []
    is_failure: bool = False  # whether one of those problems needs the user
    seen: set[str] = set()  # stamps of the notes and conversations that are dealt with
    put_off: dict[str, date] = {}  # stamps for which the model answered nonsense, and on which day


def read(vault: Vault) -> LastRun:
    try:
        return LastRun.model_validate_json((vault.state / "nightly.json").read_bytes())
    except (OSError, ValueError):
        return LastRun()


def failures(vault: Vault) -> list[str]:
    """What the user should be told of the last run, since it may have been a timer's that nobody saw."""
    last = read(vault)
    step = "When that is mended, run: elroy-like nightly"
    return [f"The last nightly run failed. {problem} {step}" for problem in last.problems if last.is_failure]


def write(vault: Vault, last: LastRun) -> None:
    files.write_atomically(vault.state / "nightly.json", last.model_dump_json().encode())
