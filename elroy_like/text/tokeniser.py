"""The one tokeniser: words, stems and sentences in any script."""

import threading
import unicodedata
from functools import lru_cache
from itertools import pairwise

import regex
import Stemmer

# Scripts that are written without spaces, or (Hangul) that join particles to words.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
SPACED_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]"  # for a pattern with the flag V1
RUN = regex.compile(f"(?V1)([{_UNSPACED}]+)|({SPACED_LETTER}+)")
_HAS_UNSPACED = regex.compile(f"[{_UNSPACED}]")
_ACCENT = regex.compile(r"(?<=[\p{Latin}\p{Greek}])\p{Mn}+")
_SENTENCE_END = regex.compile(
    r"(?<=[.!?…][\"'”’)]?)(?<!\b(?:Dr|Mr|Mrs|Ms|St|Prof|vs|e\.g|i\.e|\p{Lu})\.)\s+|(?<=[。！？])|\n+"
)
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
_WITHOUT_ACCENT = {"ø": "o", "æ": "ae", "œ": "oe", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "ı": "i"}
_WRITTEN_OUT = _WITHOUT_ACCENT | {"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"}
_SPELLINGS = (str.maketrans(_WITHOUT_ACCENT), str.maketrans(_WRITTEN_OUT))
_WITH_SPECIAL_LETTER = regex.compile(rf"(?<!\p{{Latin}})(?=\p{{Latin}}*[{''.join(_WRITTEN_OUT)}])\p{{Latin}}+")
_GROUPED_DIGITS = regex.compile(r"[0-9]++(?:(?:[-–.,/'’\p{Zs}]|\) ?| ?\()[0-9]++)*+")
_TELLING_DIGITS = 8
_stemmer = Stemmer.Stemmer("english")
_stemming = threading.Lock()  # A stemmer cannot be used by two threads at once.


def fold(text: str) -> str:
    """The form in which two spellings of a word compare equal: no case, width or accents."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold()))


def words(text: str) -> list[str]:
    """Split text into folded words. A script without spaces gives each character, and each pair of neighbours."""
    found: list[str] = []
    for unspaced, word in RUN.findall(fold(text)):
        if word:
            found.append(word)
        else:
            found += [*unspaced, *(first + second for first, second in pairwise(unspaced))]
    return found


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    with _stemming:
        return str(_stemmer.stemWord(word))


def terms(text: str) -> list[str]:
    """The stems that keyword search matches on."""
    return [stem(word) for word in words(text) if word not in STOP_WORDS]


def other_spellings(text: str) -> list[str]:
    """Further terms by which a text is found: Mueller for Müller, Soren for Søren, and a number without its gaps.

    The last digits of a long number stand for it too, since a telephone number's prefix is written in many ways.
    """
    found: list[str] = []
    if not text.isascii():
        for word in _WITH_SPECIAL_LETTER.findall(unicodedata.normalize("NFC", text).lower()):
            versions = (fold(word.translate(table)) for table in _SPELLINGS)
            found += [stem(version) for version in versions if version != fold(word)]
    for number in _GROUPED_DIGITS.findall(text):
        groups = regex.findall(r"\d+", number)
        digits = "".join(groups)
        if len(digits) > 3 and (len(groups) > 2 or (len(groups) == 2 and len(groups[1]) > 2)):  # 12.50 is not 1250.
            found.append(digits)
        if len(digits) > _TELLING_DIGITS:
            found.append(digits[-_TELLING_DIGITS:])
    return list(dict.fromkeys(found))


def sentences(text: str) -> list[str]:
    return [part.strip() for part in _SENTENCE_END.split(text) if part.strip()]


def is_question(sentence: str) -> bool:
    return sentence.endswith(("?", "？"))


def is_bare_question(text: str) -> bool:
    """Whether the text is short and holds only questions, so that it states no fact."""
    return len(text) < 80 and all(map(is_question, sentences(text)))


def is_unspaced(text: str) -> bool:
    """Whether any of the text is in a script that does not part its words with spaces, such as Chinese."""
    return bool(_HAS_UNSPACED.search(text))
