"""Whether a vault needs the models for other languages. It is decided for the vault as a whole, while indexing.

A detector is often wrong about one short text, and takes half a second to load. So it reads only the texts that lack
English's commonest words, and only once there are enough of those to matter.
"""

import sqlite3
from collections.abc import Callable
from functools import cache

from elroy_like import text

_TOLERATED_TEXTS = 4  # This many texts that are not English are no reason for a download.
_FALSE_ALARMS = 0.003  # the share of English texts that may be taken for another language
_READ_CHARACTERS = 400
_UNLIKELY = 0.004  # The detector is often unsure which other language it is, so only its chance of English counts.
_COMMON_WORDS = 0.3  # Running English has a larger share of stop words than this.
_FEWEST_WORDS = 3
_ENGLISH, _DOUBTFUL, _OTHER = "english", "doubtful", "other"


def has_others(connection: sqlite3.Connection) -> bool:
    """Whether more than a few notes and messages are not English."""
    _label(connection, "language IS NULL", lambda words: _DOUBTFUL if _is_doubtful(words) else _ENGLISH)
    if _count(connection, _DOUBTFUL, _OTHER) <= _TOLERATED_TEXTS:
        return False
    most = max(_TOLERATED_TEXTS, _FALSE_ALARMS * connection.execute("SELECT count(*) FROM items").fetchone()[0])
    if _count(connection, _OTHER) <= most < _count(connection, _DOUBTFUL, _OTHER):
        _label(connection, f"language = '{_DOUBTFUL}'", lambda words: _OTHER if _is_other(words) else _ENGLISH)
    return _count(connection, _OTHER) > most


def _label(connection: sqlite3.Connection, where: str, label_of: Callable[[str], str]) -> None:
    rows = connection.execute(f"SELECT n, substr(text, 1, {_READ_CHARACTERS}) FROM items WHERE {where}").fetchall()
    if rows:
        labels = [(label_of(opening), item) for item, opening in rows]
        connection.executemany("UPDATE items SET language = ? WHERE n = ?", labels)


def _count(connection: sqlite3.Connection, *labels: str) -> int:
    select = "SELECT count(*) FROM items WHERE language = ?"
    return sum(connection.execute(select, (label,)).fetchone()[0] for label in labels)


def _is_doubtful(opening: str) -> bool:
    words = [word for word in text.words(opening) if word.isalpha()]
    return len(words) >= _FEWEST_WORDS and text.english_share(words) < _COMMON_WORDS


def _is_other(opening: str) -> bool:
    chances = dict(_detector()(opening))
    return chances["en"] + chances["zxx"] < _UNLIKELY  # The second is its label for code, tables and the like.


@cache
def _detector() -> Callable[[str], list[tuple[str, float]]]:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    rank: Callable[[str], list[tuple[str, float]]] = LanguageIdentifier.from_model_file(MODEL_FILE, True).rank
    return rank
