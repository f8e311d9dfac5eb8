"""Whether words that can be read as a time are one in their sentence. "Sun", "may" and "2 hours" often are not."""

from elroy_like import text
from elroy_like.times import tokens, vocabulary
from elroy_like.times.forms import STEPS
from elroy_like.times.parts import Parts
from elroy_like.times.phrases import LEADING, Phrase
from elroy_like.times.vocabulary import MONTHS, OTHER_LANGUAGES, PARTS_OF_DAY, SEASONS, UNITS, WEEKDAYS

NAMES = frozenset((*MONTHS, *WEEKDAYS, *SEASONS))
TIME_WORDS = NAMES | {*UNITS, *PARTS_OF_DAY, "today", "tomorrow", "yesterday", "weekend", "workday", "fortnight"}
_POINTING = frozenset((*STEPS, "every", "other", "on", "in", "by", "until", "from", "to", "and", "of", "starting"))
_EDGES = frozenset(("early", "late", "middle", "start", "end"))


def is_evident(phrase: Phrase, sentence: str, known: vocabulary.Vocabulary) -> bool:
    parts, words = phrase.parts, phrase.words
    if not all(_is_supported(phrase, at, sentence, known) for at in range(len(words))):
        return False
    if _is_inside_a_word(phrase, sentence):
        return False
    if phrase.language == "zh":
        return _is_evident_in_chinese(phrase, sentence)
    said = parts.said.keys() - {"relation", "is_deadline", "edge"}
    used = {token for word in words for meaning in word.meanings for token in meaning.split()}
    if _has_stray_number(phrase) or (words[-1].meanings[0] in ("before", "after") and not parts.offset):
        return False
    if phrase.language in OTHER_LANGUAGES and not used & (TIME_WORDS - {*UNITS}) and not parts.shift:
        return False
    if parts.length and not parts.repeats and (phrase.opening == "for" or (parts.length.seconds and not parts.clock)):
        return False  # "run for 2 hours tomorrow"
    is_led = phrase.opening in LEADING - {"the"} or bool(used & _EDGES)
    following = tokens.pieces_of(sentence[phrase.end : phrase.end + 30])[:1]
    ends_clause = not following or not text.terms(following[0].folded) or not following[0].folded.isalnum()
    if parts.repeats:
        is_one_word = len(words) == 1 + (phrase.opening == "the")
        is_adverb = ends_clause and words[-1].folded.endswith(("ly", "day", "lich", "mente"))  # not "the daily report"
        return not is_one_word or (phrase.opening != "the" and (is_adverb or bool(parts.weekdays)))
    if said <= {"is_now", "later", "length"}:
        return bool(parts.later) and len(sentence.rstrip(".!? ")) == phrase.end
    if parts.shift and said <= {"shift", "is_vague", "clock", "half", "part"}:  # not the length in "run for 2 hours"
        has_count = len(words) > 2 or phrase.language != "en" or words[-1].folded[0].isdigit()
        return has_count and phrase.opening != "for" and bool(used & {"in", "after", "ago", "later", "now"})
    if said <= {"day", "end"} and not (parts.end and parts.end.month):
        is_spelled = any(word.meanings[0].startswith("#") for word in words)
        has_ordinal = "th" in used or phrase.opening == "on"
        return has_ordinal and "the" in used and ends_clause and (is_led or not is_spelled) and phrase.opening != "for"
    if said <= {"clock", "end"} and not (parts.end and parts.end.half):
        is_marked = bool(used & {"oclock", "military", "past", "halfto"}) or any(":" in token for token in used)
        if words[-1].folded == "one" and following and following[0].folded not in ("to", ".", ",", "!", "?"):
            return False  # "at one with nature"
        return is_marked or (phrase.opening in ("at", "by", "around") and ends_clause and _is_an_hour(parts))
    if said <= {"part"}:
        return is_led and phrase.opening not in ("for", "of") and words[-1].folded not in ("lunch", "breakfast")
    if said <= {"month"} or said <= {"season"} or said <= {"year"}:
        return is_led and phrase.opening not in ("at", "on") and (not parts.year or bool(used & {"in", "of", "year"}))
    if said <= {"period"} and not used & {*STEPS}:  # not "employee of the month"
        return bool(parts.edge) or ("weekend" in used and is_led)
    if said <= {"either", "day", "month", "year"} and not used & set(MONTHS):  # not "1/2 cup" or "version 3.14"
        return bool(parts.year and (parts.day or parts.either)) or phrase.opening in ("on", "by", "until")
    return True


def _is_an_hour(parts: Parts) -> bool:
    return bool(parts.clock and parts.clock.hour <= 24 and (parts.clock.minute or 0) < 60)


def _is_inside_a_word(phrase: Phrase, sentence: str) -> bool:
    """As in "v2.3.2027" and "at 5kg"."""
    beside = sentence[max(0, phrase.start - 1) : phrase.start] + sentence[phrase.end : phrase.end + 1]
    is_spaced = not text.is_unspaced(sentence[phrase.start : phrase.end])
    return is_spaced and any(
        character.isascii() and (character.isalnum() or character in "_%$") for character in beside
    )


def _has_stray_number(phrase: Phrase) -> bool:
    """In "a table for 4 on Friday" and "room 12 tomorrow", the number is not the hour."""
    parts = phrase.parts
    numbers = [at for at, word in enumerate(phrase.words) if word.meanings[0].lstrip("#").isdecimal()]
    if not numbers or parts.half or parts.end or not (parts.clock or parts.number):
        return False
    before = [word.meanings[0] for word in phrase.words[: numbers[0]]]
    after = {meaning for word in phrase.words[numbers[0] + 1 : numbers[0] + 3] for meaning in word.meanings}
    is_explained = after & {"oclock", "military", "th", "past", "to", *MONTHS, *UNITS}
    has_colon = any(":" in word.meanings[0] for word in phrase.words)
    is_minutes = phrase.words[numbers[0]].meanings[0][0] == "#" and parts.clock and parts.clock.minute
    return not (is_explained or has_colon or is_minutes) and not (before and before[-1] not in ("for", "of", "in"))


def _is_supported(phrase: Phrase, at: int, sentence: str, known: vocabulary.Vocabulary) -> bool:
    """A short or doubtful word, such as "sat" or "may", needs a number beside it or a word that points at it."""
    word = phrase.words[at]
    meaning = word.meanings[0]
    if phrase.language == "zh":
        return True
    if phrase.language != "en" and meaning in NAMES and len(word.folded) <= 3 and len(phrase.words) < 3:
        return any(each.meanings[0][:1].isdigit() for each in phrase.words) or word.folded in ("mai", "mei")
    if word.folded == "s" and sentence[word.start - 1 : word.start] in ("'", "’"):
        return bool(phrase.parts.after_done)
    is_capitalised = sentence[word.start].isupper() and bool(sentence[: word.start].strip(" \"'"))
    if len(phrase.words) == 1 and phrase.language not in ("en", "de") and is_capitalised:  # "Dr Hoy"
        return False
    if not (word.folded in known.doubtful or (meaning in NAMES and len(word.folded) <= 3)):
        return True
    before = [each.meanings[0] for each in phrase.words[:at] if each.meanings[0]]
    after = [each.meanings[0] for each in phrase.words[at + 1 :] if each.meanings[0]]
    if meaning in SEASONS:
        return bool(before)
    if meaning in MONTHS and any(token[0].isdigit() or token.endswith("th") for token in (*before[-1:], *after[:1])):
        return True
    if before and (before[-1] in _POINTING or before[-1] in _EDGES or before[-1] in (*WEEKDAYS, "dash", "slash")):
        return (before[-1], word.folded) != ("this", "may") or is_capitalised
    return len(phrase.words) > 1 and (meaning not in NAMES or (sentence[word.start].isupper() and bool(after)))


def _is_evident_in_chinese(phrase: Phrase, sentence: str) -> bool:
    """Its words run into their neighbours: 一点水果 is "a little fruit", and 3号线 is "line 3"."""
    parts, written = phrase.parts, sentence[phrase.start : phrase.end]
    before, after = sentence[max(0, phrase.start - 1) : phrase.start], sentence[phrase.end : phrase.end + 1]
    said = parts.said.keys() - {"relation", "is_deadline"}
    if not text.is_unspaced(written) or said <= {"is_now", "later"} or _has_stray_number(phrase):
        return False
    if (written[0] in "上下" and before in tuple("晚早马线一")) or (
        written[0] in "前后" and before in tuple("以之然目")
    ):
        return False
    if written[0] + before in ("今如", "去过"):
        return False
    if said <= {"clock"} and written.lstrip("在") in ("一点", "一时"):
        return False
    if said <= {"clock"} or said <= {"day"}:
        return after not in tuple("线楼门床点儿房")
    if parts.shift:
        return any(mark in written for mark in "前后过")
    return len(written) > 1 and (bool(parts.repeats) or not said <= {"year"} or "年" in written)
