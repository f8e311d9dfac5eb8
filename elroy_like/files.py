"""Reading text as people save it, and writing files so that a kill leaves the old or the new."""

import hashlib
import os
import secrets
import shutil
from pathlib import Path

import webencodings


def decode(data: bytes, errors: str = "replace") -> str:
    """UTF-8, or whatever a byte-order mark declares. Other encodings cannot be told apart, so they are not guessed."""
    return webencodings.decode(data, "utf-8", errors)[0]


def digest(data: bytes | str) -> str:
    return hashlib.sha256(data.encode(errors="replace") if isinstance(data, str) else data).hexdigest()[:24]


def write_atomically(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{secrets.token_hex(4)}.elroy-tmp")
    try:
        with temporary.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, temporary)
        temporary.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        if temporary.exists():
            temporary.unlink()
