"""Exact arithmetic for a model. It works in fractions, so 0.1 + 0.2 is 0.3."""

import ast
import operator
from collections.abc import Callable
from decimal import Decimal, localcontext
from fractions import Fraction
from typing import Any

from elroy_like.errors import ElroyError

_MOST_CHARACTERS = 20_000
_MOST_BITS = 10_000
_DIGITS = 28
_OPERATIONS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_SIGNS = str.maketrans({"×": "*", "÷": "/", "−": "-", "^": "**", "\n": " "})
_TOO_LONG = "That is too long to work out. Split it into parts."


def calculate(expression: str) -> str:
    """The result in decimals. One that has no end is rounded to 28 digits, and says so."""
    source = expression.translate(_SIGNS).strip()
    if len(source) > _MOST_CHARACTERS:
        raise ElroyError(_TOO_LONG)
    try:
        value = _value(ast.parse(source, mode="eval").body, source.encode())
    except ZeroDivisionError:
        raise ElroyError("That divides by zero.") from None
    except (RecursionError, MemoryError):
        raise ElroyError(_TOO_LONG) from None
    except (SyntaxError, ValueError, KeyError):
        advice = "Give only numbers with a decimal point and no units, + - * / % ** and brackets."
        raise ElroyError(f"That cannot be worked out. {advice}") from None
    if value.denominator == 1:
        return str(value)
    with localcontext(prec=_DIGITS):
        written = Decimal(value.numerator) / value.denominator
    return f"{written:f}" if written == value else f"about {written:f}"


def _value(node: ast.expr, source: bytes) -> Fraction:
    if isinstance(node, ast.Constant) and isinstance(node.value, int | float) and node.value < 1e99:
        # From the digits as they were written: a float has lost some of them already.
        return Fraction(source[node.col_offset : node.end_col_offset].decode()) if node.value else Fraction()
    if isinstance(node, ast.UnaryOp):
        return Fraction(_OPERATIONS[type(node.op)](_value(node.operand, source)))
    if not isinstance(node, ast.BinOp):
        raise ValueError("It is not arithmetic.")
    left, right = _value(node.left, source), _value(node.right, source)
    exponent = abs(right) if isinstance(node.op, ast.Pow) else Fraction(1)
    bits = max(left.numerator.bit_length(), left.denominator.bit_length())
    if exponent.denominator != 1 or exponent * bits > _MOST_BITS:
        raise ElroyError("A power must be a whole number, and the result must have under 3,000 digits.")
    value = Fraction(_OPERATIONS[type(node.op)](left, right))
    if value.numerator.bit_length() > _MOST_BITS:
        raise ElroyError("The result must have under 3,000 digits.")
    return value
