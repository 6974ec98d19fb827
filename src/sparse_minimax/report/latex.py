"""Text, numbers and tables as LaTeX. A number gets no more digits than its error supports."""

import math
import re
from collections.abc import Iterable, Sequence
from fractions import Fraction

DASH = "--"
_SPECIAL = {
    **{character: "\\" + character for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "'": r"\textquotesingle{}",
    "`": r"\textasciigrave{}",
    '"': r"\textquotedbl{}",
    # Braces break the ligatures -- << >> ,, and keep [ and * from being read by the \\ before them.
    **{character: f"{{{character}}}" for character in "[]*"},
    **{character: character + r"\kern0pt{}" for character in "-<>,"},
}


def text(words: str) -> str:
    """Any text, printed as it is typed."""
    escaped = "".join(_SPECIAL.get(character, character) for character in words)
    escaped = re.sub(r"\\kern0pt\{\}(?![-<>,])", "", escaped)
    return re.sub(r"[^\x00-\xff]+", lambda run: rf"\unicode{{{run[0]}}}", escaped)


def _decimals(error: float) -> int:
    """Two decimals, or one if the 95% interval is wider than +-0.2."""
    return 2 if error <= 0.2 else 1


def _signed(value: float, decimals: int) -> str:
    return f"{value:z.{decimals}f}"


def with_interval(value: float, low: float, high: float) -> str:
    if math.isnan(value):
        return DASH
    value_, low_, high_ = (_signed(v, _decimals((high - low) / 2)) for v in (value, low, high))
    return f"${value_}$~$[{low_}, {high_}]$"


def compact(value: float, low: float, high: float) -> str:
    """0.51(2): the bracket is the 95% interval's half-width in the last digit, rounded up."""
    if math.isnan(value):
        return DASH
    decimals = _decimals(error := (high - low) / 2)
    return f"${_signed(value, decimals)}({max(math.ceil(error * 10**decimals), 1)})$"


def plain(value: float) -> str:
    return DASH if math.isnan(value) else f"${_signed(value, 2)}$"


def rounded(value: float, se: float) -> str:
    """Plain digits down to the first digit of the standard error; three significant at most."""
    if value == 0 or not math.isfinite(value):
        return f"{value:g}"
    last = math.floor(math.log10(max(se, abs(value) / 100)))
    last = min(last, math.floor(math.log10(abs(value))))
    return f"{round(value, -last):.{max(-last, 0)}f}"


def measured(value: float, se: float) -> str:
    """`rounded`, in scientific notation when small."""
    if 0 < abs(value) < 0.01:
        power = math.floor(math.log10(abs(value)))
        return rf"${rounded(value / 10**power, se / 10**power)}\times10^{{{power}}}$"
    return f"${rounded(value, se)}$"


def fraction(value: float) -> str:
    """A theoretical exponent, read back from its six stored digits."""
    if math.isnan(value):
        return DASH
    exact = Fraction(value).limit_denominator(20)
    return f"${exact}$" if abs(exact - value) < 1e-5 else plain(value)


def parameter(value: object) -> str:
    if not isinstance(value, float):
        return text(str(value))
    exact = Fraction(value).limit_denominator(20)
    return f"${exact}$" if abs(exact - value) < 1e-9 else f"${value:g}$"


def size(n: int) -> str:
    return f"2^{{{int(n).bit_length() - 1}}}" if int(n).bit_count() == 1 else str(n)


def row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def tabular(columns: str, head: Sequence[str], body: Sequence[str]) -> str:
    lines = [r"\toprule", *head, r"\midrule", *body, r"\bottomrule"]
    return "\n".join([rf"\begin{{tabular}}{{@{{}}{columns}@{{}}}}", *lines, r"\end{tabular}", ""])


def longtable(columns: str, head: Sequence[str], body: Sequence[str]) -> str:
    lines = [r"\toprule", *head, r"\midrule\endhead", r"\bottomrule\endfoot", *body]
    opening = rf"\begin{{longtable}}{{@{{}}{columns}@{{}}}}"
    return "\n".join([opening, *lines, r"\end{longtable}", ""])
