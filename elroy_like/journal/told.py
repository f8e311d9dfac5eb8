"""An entry as a model offers it, brought in line with the journal so that its totals come out whole."""

from collections.abc import Iterable, Mapping

from elroy_like import text
from elroy_like.journal import amounts, fields
from elroy_like.journal.amounts import NoAmountError


def steady_fields(assignments: Iterable[str], in_use: Mapping[str, str | None]) -> list[tuple[str, str]]:
    """Each `NAME=VALUE` under the name that is in use, with its amount in one plain form.

    An amount without a unit takes that of the field's latest entry, as in "and 12.80 on lunch".
    """
    found = []
    for offered, value in fields.typed(assignments):
        name = name_in_use(offered, in_use)
        try:
            number, unit = amounts.read(value)
        except NoAmountError:
            found.append((name, value))
            continue
        if not unit or _stems(unit) == _stems(name):
            unit = in_use.get(name)
        found.append((name, amounts.worded(number, unit, grouped=False)))
    return found


def name_in_use(offered: str, in_use: Iterable[str]) -> str:
    return next((name for name in in_use if _stems(name) == _stems(offered)), offered)


def _stems(name: str) -> list[str]:
    return [text.stem(word) for word in text.words(name)]
