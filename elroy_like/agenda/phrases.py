"""Finding what, when and how often in a sentence such as "remind me to call Ana tomorrow at 9"."""

import re
from dataclasses import dataclass

from elroy_like import text
from elroy_like.agenda import chinese
from elroy_like.agenda.times import MONTH, NUMBER, WEEKDAY

_ASKING = re.compile(
    r"\W*(?:(?:hey|ok|please|can you|could you|would you|will you)\W+)*(?:(?P<lead>[^.?!]{1,60}?),? )??(?:please )?"
    r"(?:remind me|set a reminder(?: for)?)\b[ ,:]*(?P<rest>.*)",
    re.IGNORECASE | re.DOTALL,
)
_ASKING_IN_CHINESE = re.compile(
    r"(?:请|麻烦|你|记得|能不能|可以)*(.{0,30}?)[，,]?(?:请|记得)*提醒我(?:一下)?[：:，,]?(.*)", re.DOTALL
)
_CUE_IN_CHINESE = re.compile(r"(?:下次|当|如果|等)?(我?(?:提到|说到|聊到|谈到|去|到).+?)(?:的时候|时)[，,]?")
_CUE = r"(?:when(?:ever)?|(?:the )?next time|if) "
_QUESTION = re.compile(r"(?:what|who|where|why|how|which|whether|when (?:is|was|my|the|did))\b", re.IGNORECASE)
_COUNT = rf"(?:\d+(?:\.\d+)?|an?|half an|a couple of|{NUMBER})"
_UNIT = r"(?:s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|days?|weeks?|fortnight|months?|years?)"
_ORDINAL = r"(?:\d\d?(?:st|nd|rd|th))"
_PART = r"(?:morning|afternoon|evening|night)"
_DAYS = rf"{WEEKDAY}s?(?:(?:,| and|, and| to) {WEEKDAY}s?)*"
# Each of these names a time by itself. A phrase is a run of them.
_PIECES = (
    rf"(?:every|each) (?:other |{_COUNT} |first |second |third |last )?"
    rf"(?:{_DAYS}|{_UNIT}|weekday|weekend|half hour|{_PART})",
    rf"(?:on )?the (?:{_ORDINAL}|(?:first|second|third|fourth|last|{_ORDINAL}) (?:day|weekday|{WEEKDAY}))"
    r" of (?:every|each|the|next) month",
    r"daily|weekly|monthly|yearly|(?:on )?weekdays",
    rf"(?:in|after) {_COUNT} ?{_UNIT}(?:(?: and)? (?:a half|{_COUNT} ?{_UNIT}))*|{_COUNT} {_UNIT} from now",
    rf"(?:on |by |until |starting |from )?(?:today|tonight|(?:the day after )?tomorrow|yesterday)(?: {_PART})?",
    rf"(?:on|by|until|starting|this|next|on next) {_DAYS}(?: {_PART})?",
    rf"(?:mon|tues|wednes|thurs|fri|satur|sun)day(?: {_PART})?",
    rf"(?:on |by |until |starting |every )?(?:the )?"
    rf"(?:\d\d?(?:st|nd|rd|th)? (?:of )?{MONTH}|{MONTH} \d\d?(?:st|nd|rd|th)?)(?:,? \d{{4}})?",
    rf"(?:on|by|until) (?:the {_ORDINAL}|the last day|\d\d?[/.]\d\d?(?:[/.]\d{{2,4}})?)",
    r"(?:on |by |until )?\d{4}-\d\d-\d\d(?:T[\d:]+)?",
    r"(?:at |by |@ ?)?\d\d?(?:[:.]\d\d)? ?[ap]\.?m\.?|(?:at |by )?\d\d?:\d\d|at (?:[01]\d|2[0-3])[0-5]\d",
    rf"at (?:(?:half|quarter) past )?(?:\d\d?|{NUMBER})(?: o['’]?clock)?|at (?:noon|midday|midnight|night)",
    rf"(?:this|in the) {_PART}|next (?:week|month|year)|(?:this|at the|on the) weekend|(?:at|by) the end of the month",
)
_PIECE = rf"(?:{'|'.join(_PIECES)})(?![\w'’:])"
_PHRASE = rf"{_PIECE}(?:,? (?:{_PIECE}|for {_COUNT} (?:{_UNIT}|times)\b)){{0,6}}"
_OPENING = re.compile(rf"({_PHRASE}),? ?", re.IGNORECASE)
_CLOSING = re.compile(rf",? ({_PHRASE})$", re.IGNORECASE)
_BELONGS_TO_TITLE = re.compile(r"\b(?:for|about|of|from|since|the|a|last|before|after|black|good)$", re.IGNORECASE)
_SEARCHED = 120  # characters at a sentence's end


@dataclass(frozen=True)
class Wish:
    what: str
    at: str = ""  # may name a repetition too
    cue: str = ""


def asked_for(message: str) -> Wish | None:
    """What a message asks to be reminded of, or None if it asks for no reminder."""
    if match := _ASKING_IN_CHINESE.fullmatch(message.strip()):
        return _in_chinese(match[1], match[2].strip("。！!？?吗 "))
    match = _ASKING.fullmatch(message.strip())
    if not match or _QUESTION.match(match["rest"]):  # "remind me what I said" asks for recall
        return None
    lead, rest = (
        match["lead"] or "",
        re.sub(r"(?:,? (?:please|thanks))?[.!?\s]*$", "", match["rest"][:2000]) + match["rest"][2000:],
    )
    cue = re.fullmatch(rf"{_CUE}(.+)", lead, re.IGNORECASE)
    if lead and not cue and not _OPENING.fullmatch(lead):
        return None
    at = "" if cue else lead
    if opening := _OPENING.match(rest):
        at, rest = f"{at} {opening[1]}", rest[opening.end() :]
    elif not cue and (
        cue := re.match(rf"{_CUE}(.+?),? (?<!\bgo )(?<!going )(?<!talk )(?<!get )(?=to |that )", rest, re.IGNORECASE)
    ):
        rest = rest[cue.end() :]
    is_task = rest.lower().startswith(("to ", "that "))
    wish = within(re.sub(r"^(?:to|that|about|of)(?: |$)", "", rest, flags=re.IGNORECASE))
    wish = Wish(
        wish.what[:1].upper() + wish.what[1:], f"{at} {wish.at}".strip(), cue[1].strip(", ") if cue else wish.cue
    )
    return wish if is_task or wish.at or wish.cue else None


def within(words: str) -> Wish:
    """An item's words, without the time or the situation that they end with (in Chinese: begin with)."""
    if text.is_unspaced(words[:12]) and (found := chinese.find_time(words))[0] and found[1]:
        return Wish(found[1], found[0])
    if match := re.search(rf",? {_CUE}((?:I|we)\b.{{2,100}})$", words, re.IGNORECASE):
        return Wish(words[: match.start()], cue=match[1])
    match = _CLOSING.search(words, max(0, len(words) - _SEARCHED))
    while match and _BELONGS_TO_TITLE.search(words[: match.start()]):
        match = _CLOSING.search(words, match.start(1))
    return Wish(words[: match.start()], match[1]) if match else Wish(words)


def _in_chinese(before: str, after: str) -> Wish | None:
    cue = _CUE_IN_CHINESE.fullmatch(before) or _CUE_IN_CHINESE.match(after.removeprefix("在"))
    if cue and not before:
        after = after.removeprefix("在")[cue.end() :]
    early, unread = chinese.find_time(before)
    if (unread and not cue) or re.search("什么|哪|多少|是谁", after):
        return None
    late, what = chinese.find_time(after)
    return Wish(what.removeprefix("要"), early + late, cue[1] if cue else "")
