"""Holidays by name, from the `holidays` library. It is loaded only when the ordinary words do not suffice."""

import re
from collections.abc import Iterator
from datetime import date
from functools import lru_cache

from dateutil.easter import easter

_SAMPLE_YEAR = 2027  # any recent year gives the names
_OPTIONAL_ENDING = re.compile(r"(?:(?<=giving)|(?<=ne's)) Day$| National Independence Day$|^农历|(?<=[^春])节$")


def names(country: str) -> Iterator[tuple[str, str]]:
    """Each holiday's spellings, paired with its token, for a country such as US or a region such as DE-BY."""
    for number, name in enumerate(_calendar(country, _SAMPLE_YEAR)):
        for words in {name, name.replace("'", ""), name.replace(" Jr.", ""), _OPTIONAL_ENDING.sub("", name)}:
            yield words, f"holiday:{country}:{number}"


def day_of(token: str, year: int) -> date | None:
    """The date of a holiday's token in a year, or None if that year does not have the holiday."""
    if token == "easter":
        return easter(year)
    _, country, number = token.split(":")
    name = list(_calendar(country, _SAMPLE_YEAR))[int(number)]
    return _calendar(country, year).get(name)


@lru_cache(maxsize=64)
def _calendar(country: str, year: int) -> dict[str, date]:
    from holidays import country_holidays

    code, _, region = country.partition("-")
    empty = country_holidays(code)
    found = country_holidays(
        code,
        region or None,
        year,
        observed=False,
        language=empty.default_language,
        categories=empty.supported_categories,
    )
    # Of a holiday that lasts several days, the first is kept. Names with brackets are days off in lieu.
    return {name: day for day in sorted(found, reverse=True) for name in found.get_list(day) if "（" not in name}
