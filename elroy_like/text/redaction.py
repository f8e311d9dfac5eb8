"""Keeping keys, passwords and card numbers out of logs, requests and messages.

Kingfisher knows the formats of several hundred vendors. The rules here find what only its context gives away, such as
the value of a setting that is named like a secret. A password that is told in a sentence is a model's question.
"""

import os
import re
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING

import platformdirs

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

REDACTED = "[redacted]"
_FLAGS = re.ASCII | re.IGNORECASE | re.MULTILINE
_WORD_START = r"(?-i:(?<![a-z])|(?=[A-Z]))"  # as in `api_key` and `apiKey`, and not in `monkey`
_PASSWORD = rf"(?:passw(?:or)?d|passphrase|{_WORD_START}(?:pass|pwd))"
_NAME = (
    rf"(?:{_PASSWORD}|secret|token|apikey|credentials?|session_?id|signature|{_WORD_START}(?:key(?:_base)?|auth|sig))"
)
_QUOTED = r"""(?<=")[^"\n\\]{4,300}(?=")|(?<=')[^'\n]{4,300}(?=')"""
_VALUE = rf"""(?P<value>{_QUOTED}|[^\s"'`;,<>\\]{{4,}}+)"""
# In a file of variables a value may hold any punctuation. Mail providers' passwords for apps come in four groups.
_WHOLE_VALUE = rf"""(?P<value>{_QUOTED}|[a-z]{{4}}(?: [a-z]{{4}}){{3}}\b|[^\s"'`\\]{{4,}}+)"""
# Whatever stands in these places is a secret, unless it is a placeholder.
_CERTAIN = [
    re.compile(pattern, _FLAGS)
    for pattern in (
        r"(?s)(?P<value>-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----.*?(?:-----END [A-Z0-9 ]*-----|\Z))",
        r"://[^\s:/@]*:(?P<value>[^\s/]{1,200})@(?=[\w\[])",
        rf"(?-i:(?:\b|_)(?:(?:PG)?PASS(?:WORD|WD|PHRASE)?|SECRET(?:_KEY)?|TOKEN|API_?KEY)|_PWD)=[\"']?{_WHOLE_VALUE}",
        rf"(?:;\s?|--|[?&]){_PASSWORD}=[\"']?{_VALUE}",
        rf"^[ \t-]*[\w.-]{{0,60}}password:[ \t]+[\"']?{_VALUE}[\"']?[ \t]*$",
        rf"{_PASSWORD}[\"']\s?:\s?[\"']{_VALUE}",
        rf"\b(?:(?:mysql\w*|mariadb)\b[^\n]{{0,100}}?\s-p|sshpass\s-p\s?)[\"']?{_VALUE}",
    )
]
# What stands in these places is a secret if it looks random.
_LIKELY = [
    re.compile(pattern, _FLAGS)
    for pattern in (
        rf"{_NAME}(?:[\"']?[ \t]*(?:=>?|:=)|[\"'] ?:|>)[ \t]*[\"']?{_VALUE}",
        rf"^[ \t>-]*[\w.-]{{0,60}}{_NAME}:[ \t]*[\"']?{_VALUE}",
        rf"(?:--[\w-]{{0,30}}{_NAME}|\bbearer|authorization: \w+|\blogin \S+ password|identified by) [\"']?{_VALUE}",
        rf"{_NAME}\b[^\n]{{0,40}}?(?<![\w/+.-])(?P<value>[\w/+-]{{24,}}+=*)(?![.(]\w)",
        r"(?<![a-z0-9])(?-i:(?P<value>(?:(?:sk|pk|rk|xai|gsk|hf|r8|pplx|glpat|npm|gh[pousr]|github_pat|xox[a-z]|whsec)[-_]"
        r"|A[KS]IA|AIza|\d{8,10}:AA|eyJ[\w-]{10,}+\.[\w-]{10,}+\.)[\w-]{16,}+))",
    )
]
_PLACEHOLDER = re.compile(
    r"(?-i:\$[A-Z_]+\W*)|\$?[{(].*|[%\[<…].*|[.*x]+|your.*|true|false|none|null|str|string|required", re.IGNORECASE
)
_CODE = re.compile(r"[\w.]+[(\[].*|[a-z_]\w*(?:\.[a-z_]\w*)+|[~.]*/.*\.\w{1,5}")  # a call, an attribute or a file
_LONG_RUN = re.compile(r"[A-Za-z0-9]{12,}")
_COMMIT = re.compile(r"(?<![^\s(`/#])(?<![=:] )(?:[0-9a-f]{40}|[0-9a-f]{12})\b(?!-)")
_CARD = re.compile(r"(?<![\d#.])(?:[2-6]\d{12,18}|[2-6]\d{3}(?:[ -]\d{4}){3}|3\d{3}[ -]\d{6}[ -]\d{4,5})(?!\d)")
# The first digits and the lengths that card schemes issue. An IMEI, or four years in a row, can pass Luhn's check too.
_ISSUED = re.compile(
    r"3[47]\d{13}|3(?:0[0-5]|[689]\d)\d{11}|4\d{12}|(?:220[0-4]|222[1-9]|22[3-9]\d|2[3-6]\d\d|27[01]\d|2720)\d{12}"
    r"|[3-6]\d{15,18}"
)
_KEY_VARIABLE = re.compile(r"(?:API_?KEY|_TOKEN|SECRET_ACCESS_KEY)$")
_SHORTEST_KEY = 12  # Local servers take placeholders such as "anything", which are also ordinary words.
_SHORTEST_RANDOM = 8


def redact(text: str) -> str:
    """Replace secrets, card numbers, and the keys in the environment with a marker."""
    for name, value in os.environ.items():
        if len(value) >= _SHORTEST_KEY and _KEY_VARIABLE.search(name):
            text = text.replace(value, REDACTED)
    for rule in _CERTAIN:
        text = rule.sub(_without_value, text)
    for rule in _LIKELY:
        text = rule.sub(lambda match: _without_value(match) if _looks_random(match["value"]) else match[0], text)
    for secret in _of_known_vendors(text):
        text = text.replace(secret, REDACTED)
    return _CARD.sub(lambda match: REDACTED if _is_card(re.sub(r"\D", "", match[0])) else match[0], text)


@cache
def scanner() -> "Scanner":
    """Kingfisher's offline scanner. Compiling its rules takes seconds once, and loading them 0.4 s in each process."""
    from kingfisher_sdk import Rules, Scanner

    return Scanner(Rules(cache_dir=platformdirs.user_cache_path("elroy-like") / "secret-rules"), base64=False)


def _of_known_vendors(text: str) -> list[str]:
    """The keys that Kingfisher finds, longest first. Most texts have nothing that could be one, and spare its start."""
    if " -u " not in text and not any(map(_looks_random, _LONG_RUN.findall(_COMMIT.sub("", text)))):
        return []
    found = {finding.secret for finding in scanner().scan(text.encode(errors="replace")) if finding.visible}
    return sorted(found, key=len, reverse=True)


def _without_value(match: re.Match[str]) -> str:
    if _PLACEHOLDER.fullmatch(match["value"]):
        return match[0]
    return (
        match.string[match.start() : match.start("value")] + REDACTED + match.string[match.end("value") : match.end()]
    )


def _looks_random(value: str) -> bool:
    """Whether a value is unlike a name or a phrase, by how it mixes small letters, capitals and digits."""
    if len(value) < _SHORTEST_RANDOM or " " in value or _CODE.fullmatch(value):
        return False
    parts = re.split(r"[-_/]", value)
    if any(re.search(r"[A-Za-z]\d|\d[A-Za-z]", part) for part in parts if len(part) >= _SHORTEST_RANDOM):
        return True
    changes = sum(a.isalnum() and b.isalnum() and _sort(a) != _sort(b) for a, b in pairwise(value))
    return 3 * changes > len(value) or bool(re.fullmatch(r"A[KS]IA[A-Z]{16}", value))


def _sort(character: str) -> tuple[bool, bool]:
    return character.isdigit(), character.isupper()


def _is_card(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number)]
    passes_luhn = (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0
    return passes_luhn and bool(_ISSUED.fullmatch(number))
