"""What the last run of a timer's job left for the next. It holds no note's text, and losing it only repeats work."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date

from pydantic import AwareDatetime, BaseModel

from elroy_like import files
from elroy_like.errors import ElroyError, explain
from elroy_like.vault.vault import Vault


@dataclass(frozen=True)
class TimedJob:
    name: str
    description: str
    command: str


NIGHTLY = TimedJob("nightly", "nightly run", "nightly")
REMINDERS = TimedJob("reminders", "check for due reminders", "due --notify")
FOLLOWING = TimedJob("following", "import of what you follow", "nightly")


class LastRun(BaseModel):
    at: AwareDatetime | None = None
    problems: list[str] = []
    is_failure: bool = False  # whether one of those problems needs the user
    seen: set[str] = set()  # stamps of the notes and conversations that are dealt with
    put_off: dict[str, date] = {}  # stamps for which the model answered nonsense, and on which day


def read(vault: Vault, job: TimedJob = NIGHTLY) -> LastRun:
    try:
        return LastRun.model_validate_json((vault.state / f"{job.name}.json").read_bytes())
    except (OSError, ValueError):
        return LastRun()


def write(vault: Vault, last: LastRun, job: TimedJob = NIGHTLY) -> None:
    files.write_atomically(vault.state / f"{job.name}.json", last.model_dump_json().encode())


def set_problems(vault: Vault, job: TimedJob, problems: list[str]) -> bool:
    """Record why the job failed, or with no problems that it worked. Returns whether that is news."""
    last = read(vault, job)
    now = last.model_copy(update={"problems": problems, "is_failure": bool(problems)})
    if now != last:
        write(vault, now, job)
    return now != last


@contextmanager
def recording_failure(vault: Vault, job: TimedJob) -> Iterator[None]:
    """Record an error, and let it pass on. Only our own messages are kept, since another's may quote a note."""
    try:
        yield
    except Exception as error:
        is_expected = isinstance(error, ElroyError | OSError)
        cause = explain(error) if is_expected else f"The program had an internal error ({type(error).__name__})."
        set_problems(vault, job, [cause])
        raise


def failures(vault: Vault) -> Iterator[tuple[TimedJob, str]]:
    """What the user should be told of each job's last run, since it may have been a timer's that nobody saw."""
    for job in (NIGHTLY, REMINDERS, FOLLOWING):
        last = read(vault, job)
        step = f"When that is mended, run: elroy-like {job.command}"
        for problem in last.problems if last.is_failure else ():
            yield job, f"The last {job.description} failed. {problem} {step}"
