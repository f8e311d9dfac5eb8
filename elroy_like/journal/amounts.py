"""Reading a field's value as a number with a unit: `£1,234.50`, `1.234,50 €`, `8k` or `1h 30m`.

The whole value must be the amount. A reader that picks a number out of any text would add up `120/80` and `5-6`.
"""

import re
from collections.abc import Iterable
from decimal import Decimal
from typing import NamedTuple

from elroy_like import region, text

_LONGEST = 60  # characters
_AMOUNT = re.compile(
    r"(?P<sign>[-+−]?)(?P<before>[^\d\s.,+−-]{0,4})\s?(?P<inner_sign>[-−]?)(?=[.,]?\d)"
    r"(?P<whole>[1-9]\d{0,2}(?P<gap>[,.'’\s])(?:\d{2,3}(?P=gap))*\d{3}(?!\d)|\d*)"
    r"(?:(?!(?P=gap))[.,](?P<fraction>\d+)|[.,][-–])?"
    r"(?P<scale>[kK]\b)?\s*(?P<after>\D*)"
)
_MILLIONS = ("m", "M")  # after an amount of money
_SECONDS = {
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours", "std"), 3600),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
}
_DURATION = re.compile(r"(\d+)\s*([a-z]+)(?:[\s,]|and)*(\d+)\s*([a-z]*)(?:(?:[\s,]|and)*(\d+)\s*([a-z]+))?")
_NAMES = {3600: "h", 60: "min", 1: "s"}


class Amount(NamedTuple):
    number: Decimal
    unit: str | None  # an ISO 4217 code, or the unit as it was written


class NoAmountError(ValueError):
    """A value is no amount. The message says why, as the end of a sentence."""

    def __init__(self, reason: str = "it is not a number") -> None:
        super().__init__(reason)


def read(written: str) -> Amount:
    value = written.strip().strip('*_"')
    if len(value) > _LONGEST:
        raise NoAmountError
    found = _AMOUNT.fullmatch(value)
    if not found:
        return _duration(value.lower())
    sign, before, inner_sign, whole, gap, fraction, scale, after = found.groups()
    power = 3 if scale else 0
    if before and after in _MILLIONS:
        power, after = 6, ""
    money, unit = _currency_and_unit(before, after.rstrip("."))
    if gap in (",", ".") and not fraction and whole.count(gap) == 1 and gap == region.decimal_mark():
        whole, fraction = whole.split(gap)
        if money:  # Few amounts of money have three decimals.
            raise NoAmountError(f"it could be {whole}{fraction} or a fraction. Write it with two decimals or no mark")
    elif gap:
        whole = whole.replace(gap, "")
    number = Decimal(f"{whole}.{fraction}" if fraction else whole)
    if power:
        number = Decimal(f"{number.scaleb(power):f}")
    return Amount(-number if sign in ("-", "−") or inner_sign else number, unit)


def _currency_and_unit(before: str, after: str) -> tuple[str | None, str | None]:
    if not (before or after):
        return None, None
    leading, trailing = (region.currency(word) if word else None for word in (before, after))
    if before:
        if not leading or (after and not trailing):
            raise NoAmountError
        return trailing or leading, trailing or leading
    if not (trailing or after[0].isalpha() or after[0] in "%°"):
        raise NoAmountError
    return trailing, trailing or after


def _duration(value: str) -> Amount:
    """A length of time in two or three units, such as `1h 30m` or `1h30`, in the smallest of them."""
    found = _DURATION.fullmatch(value)
    if not found:
        is_clock = re.fullmatch(r"\d+:\d\d", value)
        raise NoAmountError("it could be hours or minutes. Write it as 1h 30m") if is_clock else NoAmountError
    numbers = [int(number) for number in found.groups()[::2] if number]
    units = [unit or "min" for unit in found.groups()[1::2] if unit is not None]
    sizes = [_SECONDS.get(unit, 0) for unit in units]
    if not all(sizes) or sizes != sorted(set(sizes), reverse=True):
        raise NoAmountError
    seconds = sum(number * size for number, size in zip(numbers, sizes, strict=True))
    return Amount(Decimal(seconds // sizes[-1]), _NAMES[sizes[-1]])


def common_units(units: Iterable[str | None]) -> dict[str | None, tuple[int, str | None]]:
    """For each unit of one field, the factor and the unit in which it is added up.

    Only spellings of one unit are joined, and hours, minutes and seconds. `m` is a minute only beside those.
    """
    written = [unit for unit in dict.fromkeys(units) if unit]
    sizes = {unit: _SECONDS[unit.lower()] for unit in written if unit.lower() in _SECONDS}
    found: dict[str | None, tuple[int, str | None]] = {None: (1, None)}
    first_spelling: dict[str, str] = {}
    for unit in written:
        is_code = region.currency(unit) == unit
        found[unit] = 1, first_spelling.setdefault(unit if is_code else text.stem(unit.casefold()), unit)
    if len(sizes) > 1:
        smallest = min(sizes.values())
        found |= {unit: (size // smallest, _NAMES[smallest]) for unit, size in sizes.items()}
    return found


def worded(number: Decimal, unit: str | None, grouped: bool = True) -> str:
    """An amount as it is shown, or without `grouped`, as it is stored. Money with a fraction has two decimals."""
    places = max(0, -int(number.as_tuple().exponent))
    if places == 1 and unit and region.currency(unit):
        places = 2
    if places == 3 and not grouped:  # Three decimals could be read as thousands.
        places = 4
    return f"{number:{',' if grouped else ''}.{places}f} {unit or ''}".strip()
