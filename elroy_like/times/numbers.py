"""Numbers written in words. Each becomes the token `#12`, or `#12 th` for an ordinal."""

from collections.abc import Iterator

CHINESE_DIGITS = dict(zip("零〇一二两三四五六七八九", "001223456789", strict=True))
CHINESE_NUMERALS = frozenset([*CHINESE_DIGITS, "十", "百"])
_YEARS = range(2000, 2060)
_SMALL = (
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = {"one": "first", "two": "second", "three": "third", "five": "fifth", "eight": "eighth", "nine": "ninth"}
_ORDINALS |= {"twelve": "twelfth", "twenty": "twentieth", "thirty": "thirtieth"}


def english() -> Iterator[tuple[str, str]]:
    """English numbers, paired with their tokens. They are built here, since every search needs them quickly."""
    small = _SMALL.split()
    names = dict(enumerate(small, 1))
    for tens, name in enumerate(_TENS.split(), 2):
        names[tens * 10] = name
        names |= {tens * 10 + ones: f"{name} {word}" for ones, word in enumerate(small[:9], 1)}
    yield "two thousand", "#2000"
    for number, name in names.items():
        yield name, f"#{number}"
        if number <= 31:
            *head, last = name.split()
            yield " ".join([*head, _ORDINALS.get(last, f"{last}th")]), f"#{number} th"
        if 2000 + number in _YEARS:
            if number >= 10:
                yield from ((f"twenty {name}", meaning) for meaning in (f"#{2000 + number}", f"#20 #{number}"))
            yield f"two thousand {name}", f"#{2000 + number}"
            yield f"two thousand and {name}", f"#{2000 + number}"


def spelled(language: str) -> Iterator[tuple[str, str]]:
    """Another language's numbers, paired with their tokens, in every gender and case that Unicode's rules spell."""
    from unicode_rbnf import FormatPurpose, RbnfEngine

    engine = RbnfEngine.for_language(language)
    for number in (*range(100), *_YEARS):
        for words in engine.format_number(number).text_by_ruleset.values():
            yield words, f"#{number}"
    for number in range(1, 32):
        for words in engine.format_number(number, FormatPurpose.ORDINAL).text_by_ruleset.values():
            yield words, f"#{number} th"


def chinese(numerals: str) -> int | None:
    """The value of Chinese numerals, or None if they make no single number, as in 三五 ("three to five")."""
    if all(numeral in CHINESE_DIGITS for numeral in numerals):
        digits = "".join(CHINESE_DIGITS[numeral] for numeral in numerals)
        return int(digits) if len(digits) in (1, 4) or (len(digits) == 2 and digits[0] == "0") else None
    total = digit = 0
    for numeral in numerals:
        if numeral not in CHINESE_DIGITS:
            total, digit = total + (digit or 1) * (10 if numeral == "十" else 100), 0
        elif digit:
            return None
        else:
            digit = int(CHINESE_DIGITS[numeral])
    return total + digit
