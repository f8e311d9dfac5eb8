"""What the user's country decides: the order of day and month, the week's first day, the decimal mark and currencies.

Like a C locale it is set once for the process, by the workspace. Babel's data is loaded only when a question is asked.
"""

from collections.abc import Callable
from contextlib import suppress
from datetime import tzinfo
from functools import cache
from typing import TYPE_CHECKING

from elroy_like.errors import ElroyError

if TYPE_CHECKING:
    from babel import Locale

_ANYWHERE = "en_001"  # English as it is written around the world: weeks start on Monday, and the decimal mark is a dot.
_source: list[Callable[[], str | None]] = [lambda: None]


def use(source: Callable[[], str | None]) -> None:
    """From now on, take the country from this function."""
    _source[0] = source


def country() -> str | None:
    """The ISO 3166 code of the user's country, if it is known."""
    return _source[0]()


def country_of(zone: tzinfo) -> str | None:
    from babel.core import get_global

    name = str(zone)
    found = str(get_global("zone_territories").get(get_global("zone_aliases").get(name, name), ""))
    return found if found.isalpha() and found != "ZZ" else None


def country_named(name: str) -> str:
    """The code of a country that is given by its code or its English name."""
    from babel import Locale

    wanted = "gb" if name.lower() == "uk" else name.lower()
    for code, english in Locale("en").territories.items():
        if code.isalpha() and wanted in (code.lower(), english.lower()):
            return str(code)
    raise ElroyError(f"{name} is not a country. Give its two-letter code, such as GB, US or DE.")


def first_weekday() -> int:
    """The day on which a week starts. Monday is 0."""
    return _locale(country()).first_week_day


def writes_month_first() -> bool:
    pattern = str(_locale(country()).date_formats["short"].pattern)
    return pattern.index("M") < pattern.index("d")


def decimal_mark() -> str:
    return str(_locale(country()).number_symbols["latn"]["decimal"])


def currency(written: str) -> str | None:
    """The ISO 4217 code for a currency's sign or code, or None if the word is neither."""
    known = _currencies(country())
    return known.get(written) or known.get(written.lower())


@cache
def _locale(code: str | None) -> "Locale":
    from babel import Locale, UnknownLocaleError

    with suppress(UnknownLocaleError, ValueError):
        if code:
            return Locale.parse(f"und_{code}")
    return Locale.parse(_ANYWHERE)


@cache
def _currencies(code: str | None) -> dict[str, str]:
    """A code in small letters counts only for the best-known currencies, since `cup` and `all` are codes too."""
    from babel import Locale, numbers

    english = Locale("en")
    signs = {str(sign): str(key) for key, sign in english.currency_symbols.items() if sign != key} | {"US$": "USD"}
    own = numbers.get_territory_currencies(code)[:1] if code else []
    signs |= {numbers.get_currency_symbol(key, _locale(code)).rstrip("."): key for key in own}
    if "CNY" in own or "JPY" in own:
        signs |= dict.fromkeys("¥￥元円", own[0])
    small = {key.lower(): key for key in (*signs.values(), "CHF")} | dict.fromkeys(("euro", "euros"), "EUR")
    return {str(key): str(key) for key in english.currencies} | small | signs
