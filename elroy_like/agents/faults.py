"""What went wrong in hooks, kept for `doctor`. It lies outside the vault, since the vault may be what is wrong."""

import json
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

import platformdirs
from filelock import Timeout

from elroy_like import clock, files
from elroy_like.errors import ElroyError, explain
from elroy_like.text.redaction import redact

_MOST_KEPT = 5
_KEPT_FOR = timedelta(days=7)


def record(error: Exception) -> None:
    """Keep the cause of an error. Only our own messages are kept, since another's may quote the prompt."""
    if isinstance(error, Timeout):
        cause = "Another program held the vault's lock for too long."
    elif isinstance(error, ElroyError | OSError):
        cause = redact(explain(error))
    else:
        cause = f"The program had an internal error ({type(error).__name__})."
    causes = {known: at for known, at in _read().items() if known != cause} | {cause: clock.now()}
    latest = {known: at.isoformat() for known, at in list(causes.items())[-_MOST_KEPT:]}
    with suppress(OSError):
        files.write_atomically(_place(), json.dumps(latest).encode())


def recent() -> list[str]:
    found = [(cause, at) for cause, at in _read().items() if abs(clock.now() - at) < _KEPT_FOR]
    return [f"A hook could not do all its work on {at.astimezone():%Y-%m-%d at %H:%M}. {cause}" for cause, at in found]


def _read() -> dict[str, datetime]:
    try:
        stored = json.loads(_place().read_bytes())
        return {cause: datetime.fromisoformat(at).astimezone() for cause, at in stored.items()}
    except (OSError, ValueError, TypeError, AttributeError):
        return {}


def _place() -> Path:
    return platformdirs.user_state_path("elroy-like") / "hook-faults.json"
