"""Deciding whether two spellings name the same list, or the same entry of a list."""

from collections.abc import Sequence
from dataclasses import dataclass

from elroy_like import text
from elroy_like.agenda.body import Checkbox, one_line

# Not the stop words of search: those would make "vitamin A" and "vitamin D" one entry, and leave nothing of "to do".
_DETERMINERS = ("a", "an", "the", "some", "my", "our")


@dataclass(frozen=True)
class EntryMatch:
    distance: int  # 0 for an exact match, and more for each looser way of matching
    steps: Sequence[Checkbox]  # the entries that match equally well


def title_for(name: str) -> str:
    """The title of a new list: "my shopping list" gives "Shopping list"."""
    words = one_line(text.printable(one_line(name))).removeprefix("我的").split()
    title = " ".join(_without_determiner(words)) or "list"
    return title[0].upper() + title[1:] if title.split()[0].islower() else title


def is_unspecific(name: str) -> bool:
    """Whether the name could be that of any list, as "my list" or an empty one could."""
    return not _name_words(name)


def is_same_name(title: str, name: str) -> bool:
    """Whether a name fits a list's title, ignoring case, accents, plurals, hyphens, "my" and "list"."""
    if not name.strip():
        return False
    one, other = _name_words(title), _name_words(name)
    return _stems(one) == _stems(other) or text.stem("".join(one)) == text.stem("".join(other))


def is_same_entry(one: str, other: str) -> bool:
    """Whether two entries differ only in case, accents, a determiner or plurals, unlike "paint" and "painting"."""
    ones, others = (_without_determiner(text.fold(entry).rstrip(".!。").split()) for entry in (one, other))
    return len(ones) == len(others) and all(map(_is_same_noun, ones, others))


def closest(steps: Sequence[Checkbox], wanted: str, prefer_open: bool) -> EntryMatch | None:
    """Match entries by exact words, else by number, else by the same stems, else by containing all the stems."""
    stems = _stems(_without_determiner(text.words(wanted)))
    is_number = wanted.isdecimal()
    ways = (
        [step for step in steps if text.fold(one_line(step.text)) == text.fold(wanted)],
        [step for number, step in enumerate(steps, 1) if str(number) == text.fold(wanted)],
        [step for step in steps if is_same_entry(step.text, wanted)],
        [step for step in steps if stems and stems == _stems(_without_determiner(text.words(step.text)))],
        # A number that is too high is a mistake, and does not mean "12 eggs".
        [step for step in steps if stems and not is_number and set(stems) <= set(_stems(text.words(step.text)))],
    )
    for distance, found in enumerate(ways):
        if found:
            still_open = [step for step in found if not step.done]
            return EntryMatch(distance, still_open if prefer_open and still_open else found)
    return None


def _name_words(name: str) -> list[str]:
    bare = one_line(name).removeprefix("我的").removesuffix("清单").removesuffix("列表")
    words = _without_determiner(text.words(bare)) or bare.split()  # a name may be a symbol alone
    if words[:2] == ["list", "of"]:
        words = words[2:]
    return [word for word in words if word not in ("list", "lists")]


def _without_determiner(words: Sequence[str]) -> Sequence[str]:
    return words[1:] if len(words) > 1 and words[0].lower() in _DETERMINERS else words


def _stems(words: Sequence[str]) -> list[str]:
    return [text.stem(word) for word in words]


def _is_same_noun(one: str, other: str) -> bool:
    return one == other or (one.endswith("s") != other.endswith("s") and text.stem(one) == text.stem(other))
