"""Reading text as people save it, and writing files so that a crash leaves either the old or the new content."""

import hashlib
import os
import secrets
import shutil
from pathlib import Path

import webencodings


def decode(data: bytes, errors: str = "replace") -> str:
    """Decode a file that we may write back: as UTF-8, or as a byte-order mark declares."""
    return webencodings.decode(data, "utf-8", errors)[0]


def decode_foreign(data: bytes, declared: str | None = None) -> str | None:
    """Decode another program's file, or return None.

    Left to choose among all encodings, the library reads £ as Ł. So it gets those that Western programs write.
    """
    if encoding := webencodings.lookup(declared or ""):
        return webencodings.decode(data, encoding)[0]
    from charset_normalizer import from_bytes

    best = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], preemptive_behaviour=False).best()
    return None if best is None else str(best)


def digest(data: bytes | str) -> str:
    """A short hash of some content, in 24 hexadecimal digits."""
    return hashlib.sha256(data.encode(errors="replace") if isinstance(data, str) else data).hexdigest()[:24]


def write_atomically(path: Path, data: bytes, is_private: bool = False) -> None:
    """Replace a file in one step. It keeps its permissions, unless only its owner may read it. An error names it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{secrets.token_hex(4)}.elroy-tmp")
    try:
        with temporary.open("xb") as file:
            if is_private:
                temporary.chmod(0o600)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if path.exists() and not is_private:
            shutil.copymode(path, temporary)
        temporary.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        if temporary.exists():
            temporary.unlink()
