"""Words, sentences, slugs and sizes of text in any script."""

import string
import threading
import unicodedata
from functools import lru_cache

import regex
import Stemmer

# Scripts that are written without spaces, or (Hangul) that join particles to words.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
_RUN = regex.compile(rf"(?V1)([{_UNSPACED}]+)|([[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]+)")
SPACED_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]"  # for a pattern with the flag V1
_HAS_UNSPACED = regex.compile(f"[{_UNSPACED}]")
_ACCENT = regex.compile(r"(?<=[\p{Latin}\p{Greek}])\p{Mn}+")
_SENTENCE_END = regex.compile(
    r"(?<=[.!?…][\"'”’)]?)(?<!\b(?:Dr|Mr|Mrs|Ms|St|Prof|vs|e\.g|i\.e|\p{Lu})\.)\s+|(?<=[。！？])|\n+"
)
_HEADING = regex.compile(r"(?m)^#{1,6} +(.*[^:\n]):?$")
_CONTROL = regex.compile(r"(?V1)[[\p{Cc}\p{Cs}\u202a-\u202e\u2066-\u2069]--[\n\t]]")
STOP_WORDS = frozenset(
    regex.findall(
        r"\w+",
        """a about after again all also am an and any are as at be because been before being both but by can could d
        did didn do does doesn doing don each for from had has have having he her here hers him his how i if in into
        is isn it its just ll m me more most my myself no nor not now of off on once only or other our ours out over
        own re s same she should so some such t than that the their theirs them then there these they this those
        through to too until up us ve very was wasn we were what when where which while who whom why will with would
        you your yours 的 了 是 我 你 在 吗 呢 吧 啊 什 么 什么 我的 这 那 有 和 个""",
    )
)
_SPARSE = (string.ascii_letters + string.whitespace + "_").encode()
_stemmer = Stemmer.Stemmer("english")
_stemming = threading.Lock()


def fold(text: str) -> str:
    """The form in which two spellings of a word compare equal: no case, width or accents."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold()))


def words(text: str) -> list[str]:
    """Folded words. A run of an unspaced script gives its characters and their pairs."""
    found: list[str] = []
    for unspaced, word in _RUN.findall(fold(text)):
        if word:
            found.append(word)
        else:
            found += [*unspaced, *(unspaced[i : i + 2] for i in range(len(unspaced) - 1))]
    return found


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    with _stemming:
        return str(_stemmer.stemWord(word))


def terms(text: str) -> list[str]:
    """The stems that keyword search matches on."""
    return [stem(word) for word in words(text) if word not in STOP_WORDS]


def sentences(text: str) -> list[str]:
    return [part.strip() for part in _SENTENCE_END.split(text) if part.strip()]


def is_bare_question(text: str) -> bool:
    """A short message that only asks, and so tells nothing."""
    return len(text) < 80 and all(part.endswith(("?", "？")) for part in sentences(text))


def is_unspaced(text: str) -> bool:
    return bool(_HAS_UNSPACED.search(text))


def looks_english(text: str) -> bool:
    """False for other scripts, and for a sentence in which no English function word occurs."""
    letters = [letter for letter in text[:400] if letter.isalpha()]
    if sum(not letter.isascii() for letter in letters) > 0.15 * len(letters):
        return False
    found = words(text[:400])
    return len(found) < 6 or any(len(word) > 1 and word in STOP_WORDS for word in found)


def count_tokens(text: str) -> int:
    """An estimate that errs high. It needs no tokenizer, and holds for Chinese, digits and code too."""
    wide = len(text) - len(text.encode("ascii", "ignore"))
    dense = len(text.encode("ascii", "ignore").translate(None, _SPARSE))
    return int((len(text) - wide - dense) / 3.8 + 0.7 * dense + 1.5 * wide) + 1


def clip_tokens(text: str, limit: int) -> str:
    """The start of the text, within a number of tokens."""
    text = text[: 8 * limit + 8]  # No token has so many characters.
    while len(text) > 1 and (size := count_tokens(text)) > limit:
        text = text[: max(0, min(len(text) - 2, int(len(text) * limit / size * 0.97)))] + "…"
    return text


def shorten(text: str, width: int = 60) -> str:
    """One line of at most `width` characters, cut between words where there are any."""
    line = " ".join(printable(text[: width * 20]).split())
    if len(line) <= width:
        return line
    head = line[: width - 1]
    return (head.rsplit(" ", 1)[0] if " " in head[width // 2 :] else head) + "…"


def flatten(markdown: str, width: int) -> str:
    """As `shorten`, for a note: on one line, a heading's marks would only be noise."""
    lines = _HEADING.sub(r"\1:", markdown[: width * 20].rstrip() + "\n")
    return shorten(lines.removesuffix(":\n") if not markdown.rstrip().endswith(":") else lines, width)


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def printable(text: str) -> str:
    """Without the control characters that a terminal would obey."""
    return _CONTROL.sub("", text)


def slug(text: str) -> str:
    """A readable file name, well under any file system's limit in any script."""
    plain = unicodedata.normalize("NFKC", shorten(text, 48)).lower().replace("'", "").replace("’", "")
    return "-".join(regex.findall(r"[\p{L}\p{N}\p{M}]+", plain))[:48] or "note"
