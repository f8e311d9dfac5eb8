"""Keeping API keys and card numbers out of logs, requests and messages."""

import os
import re

REDACTED = "[redacted]"
_KEY = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|\Z)"
    r"|(?<![A-Za-z0-9])(?:(?:sk|pk|rk|xai|gsk|hf|r8|pplx|glpat|npm)[-_](?=[\w-]*[0-9A-Z])[\w-]{16,}"
    r"|gh[pousr]_\w{20,}|github_pat_\w{20,}|xox[abeprs]-[\w-]{10,}|A[KS]IA[0-9A-Z]{16}|AIza[\w-]{30,}"
    r"|eyJ[\w-]{10,}\.[\w-]{10,}\.[\w-]{10,})",
    re.DOTALL | re.ASCII,
)
_CARD = re.compile(r"(?<![\d#.])(?:[2-6]\d{12,18}|[2-6]\d{3}(?:[ -]\d{4}){3}|3\d{3}[ -]\d{6}[ -]\d{4,5})(?!\d)")
# The first digits and the lengths that card schemes issue. An IMEI, or four years in a row, can pass Luhn's check too.
_ISSUED = re.compile(
    r"3[47]\d{13}|3(?:0[0-5]|[689]\d)\d{11}|4\d{12}|(?:220[0-4]|222[1-9]|22[3-9]\d|2[3-6]\d\d|27[01]\d|2720)\d{12}"
    r"|[3-6]\d{15,18}"
)
_KEY_VARIABLE = re.compile(r"(?:API_?KEY|_TOKEN|SECRET_ACCESS_KEY)$")
_SHORTEST_KEY = 12  # Local servers take placeholders such as "anything", which are also ordinary words.


def redact(text: str) -> str:
    """Replace card numbers, text shaped like a key, and the keys in the environment with a marker."""
    for name, value in os.environ.items():
        if len(value) >= _SHORTEST_KEY and _KEY_VARIABLE.search(name):
            text = text.replace(value, REDACTED)
    text = _KEY.sub(REDACTED, text)
    return _CARD.sub(lambda match: REDACTED if _is_card(re.sub(r"\D", "", match[0])) else match[0], text)


def _is_card(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number)]
    passes_luhn = (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0
    return passes_luhn and bool(_ISSUED.fullmatch(number))
