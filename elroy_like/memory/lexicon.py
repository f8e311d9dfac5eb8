"""The words that the checks know, and the form in which two ways of saying a thing compare equal."""

import unicodedata
from functools import lru_cache

import regex

from elroy_like import text
from elroy_like.times import vocabulary

MONTHS, WEEKDAYS = vocabulary.MONTHS, vocabulary.WEEKDAYS
PEOPLE = (
    "sister|brother|sibling|mother|mum|mom|father|dad|parent|wife|husband|partner|spouse|fiancée?|girlfriend|boyfriend"
    "|son|daughter|child|children|kid|baby|grandmother|grandma|grandfather|grandpa|grandson|granddaughter|aunt|uncle"
    "|cousin|niece|nephew|friend|colleague|coworker|boss|manager|neighbou?r|roommate|flatmate|landlord|landlady|client"
    "|doctor|dentist|teacher|therapist|ex|law|dog|cat|puppy|kitten|stepmother|stepmum|stepmom|stepfather|stepdad"
    "|stepson|stepdaughter|stepsister|stepbrother|twin|toddler|grandparent|granny|housemate|mate|buddy|coach|guy|guest"
)
CHINESE_PEOPLE = (
    "姐姐?|妹妹?|哥哥?|弟弟?|妈妈?|母亲|爸爸?|父亲|父母|老婆|妻子|太太|老公|丈夫|[男女]?朋友|儿子|女儿|孩子|外婆|外公"
    "|奶奶|爷爷|阿姨|叔叔|舅舅|同事|同学|老板|邻居|室友|房东|医生|牙医|老师|猫|狗|[表堂][哥姐弟妹]|岳[父母]|婆婆|公公"
    "|[侄孙][子女]|外甥女?|姑[姑妈]|嫂子|闺蜜|导师|领导|客户"
)
PAST_VERB = (
    r"(?:was|were|had|did|went|got|bought|sold|took|made|gave|ate|drank|met|saw|left|lost|broke|quit|said|told|chose"
    r"|ran|drove|flew|swam|spoke|taught|grew|found|paid|wrote|wore|kept|built|became|\p{L}{2,}[^e\W]ed)"
)
# Words that lead up to a statement, and are no part of it.
LEAD_IN = (
    r"(?:and|but|so|oh|well|ok|okay|actually|anyway|also|btw|fyi|by\ the\ way|hi|hey|hello|just(?=\ fyi)|no(?=,|\ i\b)"
    r"|since|because|given\ that|now\ that)\b|对了|另外|顺便说一下|其实|但是|因为|而且"
)


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_NEGATIONS = _set(
    """not no never none neither nor without nobody nothing cannot unable non quit quits quitting stop stops stopped
    avoid avoids avoiding former formerly hardly rarely seldom nicht kein keine keinen nie pas jamais nunca nao niet
    geen inte ikke не нет ни никогда δεν לא لا ليس لم नहीं degil"""
)
# The first word of each line stands for the others.
_SAME = {
    word: line.split()[0]
    for line in """like love enjoy prefer preference fond fan favourite favorite adore
    live reside resident based
    work job employ employer employee
    decide decision choose chose chosen choice pick opt select settle agree
    call name
    allergic allergy
    mother mum mom
    father dad
    child children kid
    grandmother grandma
    grandfather grandpa
    colleague coworker
    flat apartment
    film movie
    bicycle bike
    colour color
    holiday vacation
    answer reply response respond
    short brief concise
    afraid fear scared terrified
    start begin began begun
    buy bought purchase
    eat ate eaten
    drink drank drunk
    drive drove driven
    fly flew flown flight
    run ran
    swim swam
    speak spoke spoken
    teach taught
    write wrote written
    sell sold
    pay paid
    meet met
    leave left
    lose lost
    break broke broken
    give gave given
    take took taken
    make made
    build built
    find found
    see saw seen
    win won
    grow grew grown
    wear wore worn
    daily day
    weekly week
    monthly month
    yearly annual year""".splitlines()
    for word in map(text.stem, line.split())
}
# Words that carry no claim of their own. Those that carry a mood are weighed as moods.
_FILLER = (text.STOP_WORDS - {"before", "after", "over", "until", "out", "off"}) | _set(
    """user users really actually currently still quite pretty usually always generally typically every per got get
    gets getting owns owned keep keeps kept go goes going went gone use uses using used said says say told tell
    mentioned stated noted remember please thanks yes yeah ok okay oh well btw fyi way let lets anymore longer any
    since though although however one ones thing things something person someone themselves himself herself
    will shall might maybe perhaps probably possibly want wants wanted plan plans planning planned intend intends hope
    hopes hoping considering thinking think thinks must assistant old ever even already finally recently
    absolutely totally lot much instead rather als ich je yo я"""
)
_NUMBERS = {
    word: str(value)
    for words, first, step in (
        ("two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen", 2, 1),
        ("sixteen seventeen eighteen nineteen", 16, 1),
        ("twenty thirty forty fifty sixty seventy eighty ninety", 20, 10),
        ("first second third fourth fifth sixth seventh eighth ninth tenth", 1, 1),
        ("twice", 2, 1),
    )
    for value, word in ((first + n * step, word) for n, word in enumerate(words.split()))
}
_DIGITS = {digit: value % 10 for value, digit in enumerate("零一二三四五六七八九〇")} | {"两": 2}
_UNITS = {"十": 10, "百": 100, "千": 1000, "万": 10_000}
_REWRITES = [
    (regex.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\b(?:can't stand|cannot stand|hates?|hated|dislikes?|detests?|loathes?)\b|讨厌[吃喝]?", " opposite like "),
        (r"\b(?:can|won|shan)'t\b|n't\b|\b(?:dont|doesnt|didnt|isnt|cant|wont)\b", " not "),
        (r"\b(?:used to|g[ai]ves? up|given up)\b", " not "),
        (r"\bnot (?:only|just)\b|不但|不仅|不错|不过|差不多|特别|非常|无论|别人", " "),
        (r"\bno,? (?=(?:i|we|it|my)\b)", " "),
        (r"\b(\w+)-free\b", r" not \1 affirmed "),
        (r"(?<![\d.])(\d+)k\b", r"\g<1>000"),
        (r"\b(?:rather than|instead of)\b", " not "),
        (r"\b(prefer\w* (?!to\b).+? )(?:over|to)\b", r"\1 not "),
        (r"\b((?:mov|switch|chang|relocat)\w* (?:.+ )?)from\b", r"\1 not "),
        (r"\b((?:mov|switch|chang|relocat)\w* .*not .+? )to\b", r"\1 affirmed "),
        (r"\b(?:go(?:es|ing)?|went) with\b|决定|选择|选", " decide "),
        (r"(?:喜欢|喜爱|偏好|偏爱|爱)[吃喝]?", " like "),
        (r"居住|住", " live "),
        (r"工作|上班|任职|就职", " work "),
        (r"名字|名叫|叫做|称呼|叫", " call "),
        (r"母亲", "妈"),
        (r"父亲", "爸"),
        (r"妻子|太太", "老婆"),
        (r"丈夫", "老公"),
        (r"戒了|戒掉|[不没沒别未无無]", " not "),
        (r"(?:周|星期|礼拜)([一二三四五六日天])", lambda m: f" {WEEKDAYS[min(6, '一二三四五六日天'.index(m[1]))]} "),
        (r"用户|我们|自己|现在|目前|已经|一直|平时|通常|其实|打算|计划|准备|可能|也许|希望|记住|因为|所以|但是", " "),
        (
            r"一[个只名位辆台些点下条份家]|[的了是我你他她它们在吗呢吧啊呀这那有和个很都也就还要会想对于把被得着过只再请者]",
            " ",
        ),
        (r"[零一二两三四五六七八九十][零〇一二两三四五六七八九十百千万]*", lambda m: f" {_chinese_number(m[0])} "),
        (r"(\d{4})-(0[1-9]|1[0-2])(?:-(\d\d))?(?!\d)", lambda m: f" {m[1]} {MONTHS[int(m[2]) - 1]} {m[3] or ''} "),
        (r"(?<!\d)(0?[1-9]|1[0-2]) ?月", lambda m: f" {MONTHS[int(m[1]) - 1]} "),
        (r"(?<=\d) ?[年日号]|(?<=\d)(?:st|nd|rd|th|:00)\b|(?<=\d),(?=\d{3}\b)", ""),
    )
]
_MARKS = str.maketrans("’‘“”–", "''\"\"-")
_TOKEN = regex.compile(r"\d+(?:\.\d+)?|[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|(?V1)[[\p{L}\p{M}]--\p{Han}]+[+#]*")
_NAME = regex.compile(r"(?<=[\p{L}\p{N},;(] ?)(?<!\p{Latin})\p{Lu}[\p{Ll}\p{Lu}\p{M}]+")


def plain(words: str) -> str:
    """With one kind of apostrophe, quotation mark, width and space."""
    return " ".join(unicodedata.normalize("NFKC", words).translate(_MARKS).split())


@lru_cache(maxsize=50_000)
def signed_terms(words: str) -> tuple[tuple[str, bool], ...]:
    """The terms that carry a clause's claim, in order, each with whether a negation covers it."""
    folded = text.fold(plain(words))
    for pattern, replacement in _REWRITES:
        folded = pattern.sub(replacement, folded)
    found, negated = [], False
    for token in _TOKEN.findall(folded):
        if token in _NEGATIONS or token in ("opposite", "affirmed"):
            negated = not negated if token == "opposite" else token != "affirmed"
        elif token[0].isdigit():
            found.append((token.lstrip("0") or "0", negated))
        elif token not in _FILLER:
            stem = text.stem(token)
            found.append((_NUMBERS.get(token) or _SAME.get(stem, stem), negated))
    return tuple(found)


def terms(words: str) -> frozenset[str]:
    return frozenset(term for part in text.sentences(words) for term, _ in signed_terms(part))


CALENDAR = terms(" ".join([*MONTHS, *WEEKDAYS]))


def is_number(term: str) -> bool:
    return term[0].isdigit()


def is_figure(term: str) -> bool:
    """A number, a month or a day of the week."""
    return is_number(term) or term in CALENDAR


def names(words: str) -> frozenset[str]:
    """The terms that are capitalised within a sentence."""
    return terms(" ".join(_NAME.findall(plain(words))))


def number(written: str) -> int | None:
    """A count in digits, English or Chinese."""
    if written.isdecimal():
        return int(written[:9])
    if all(character in _DIGITS or character in _UNITS for character in written):
        return _chinese_number(written)
    known = {"a": "1", "an": "1", "one": "1", **_NUMBERS}.get(written.lower())
    return int(known) if known else None


def _chinese_number(written: str) -> int:
    total = current = 0
    for character in written[:20]:
        if character in _DIGITS:
            current = current * 10 + _DIGITS[character]
        elif character == "万":
            total, current = (total + current) * _UNITS[character], 0
        else:
            total, current = total + (current or 1) * _UNITS[character], 0
    return total + current
