"""From a formula's text to a syntax tree.

Python's parser sees only operators and placeholders. So any word can name a column (`class`,
`from`), `010` is ten, `5%` is 0.05, and quoted text has no escapes.
"""

import ast
import math
import re
import unicodedata
from functools import lru_cache

from planner.core.errors import InputError, quoted

MAX_LENGTH = 20_000
MAX_DEPTH = 100

_DIGITS = r"[0-9]+(?:_[0-9]+)*"
_NUMERAL = rf"(?:{_DIGITS}(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{{1,9}})?"
_NUMBER = re.compile(rf"([-+]?{_NUMERAL})\s*(%?)")
_DATE = r"(?:19|20)[0-9]{2}[-/][01][0-9][-/][0-3][0-9]\b"
_WORD = r"[^\W0-9]\w*"
# A % after a number is a remainder only where an operand follows it.
_PERCENT = r"\s*%(?!\s*(?!(?i:and|or|not|in|if|else)\b)[\w.(`])"
_TOKEN = re.compile(
    rf"""(?P<text>'[^']*'|"[^"]*")|(?P<quoted>`[^`]+`)|(?P<date>{_DATE})"""
    rf"|(?P<number>{_NUMERAL}(?:{_PERCENT})?)"
    rf"|(?P<word>{_WORD})|(?P<operator>\*\*|//|[<>=!]=|[-+*/%<>()\[\],])|(?P<other>\S)"
)
_KEYWORDS = {word.lower(): word for word in "and or not in if else True False".split()}  # noqa: SIM905
_UNCLOSED = "Close the quote."
_ADVICE = {
    "=": "Compare with ==.",
    "&": "Write 'and'.",
    "|": "Write 'or'.",
    "!": "Write 'not'.",
    "~": "Write 'not'.",
    "^": "Write ** for a power.",
    ".": "Formulas have no attributes or methods. Put a name with a dot in `backticks`.",
    ":": "Write a duration as a number of minutes.",
    "'": _UNCLOSED,
    '"': _UNCLOSED,
    "`": _UNCLOSED,
    **dict.fromkeys("$€£¥", "Write money as a plain number."),
    **dict.fromkeys("\u2018\u2019\u201c\u201d", "Use straight quotes, as in 'wire'."),
}


def parse_number(text: str) -> float | None:
    """The finite number that text such as `12`, `1e3` or `5%` spells, or None."""
    if not (match := _NUMBER.fullmatch(text.strip())):
        return None
    digits, _, exponent = match[1].lower().partition("e")
    # Moving the exponent keeps 7% exactly the float 0.07, as dividing by 100 might not.
    number = float(f"{digits}e{int(exponent or 0) - (2 if match[2] else 0)}")
    return number if math.isfinite(number) else None


def quote_name(name: str) -> str:
    """A column's name as a formula must write it."""
    return name if re.fullmatch(_WORD, name) and name.lower() not in _KEYWORDS else f"`{name}`"


@lru_cache(maxsize=4096)
def parse(text: str) -> ast.expr:
    """The tree, with names and constants as their author meant them. Callers share it."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"A formula may have at most {MAX_LENGTH:,} characters.")
    if not text.strip():
        raise InputError("The formula is empty. Give a number or a formula.")
    operands: dict[str, ast.expr] = {}
    skeleton = []
    for position, token in enumerate(_TOKEN.finditer(unicodedata.normalize("NFC", text))):
        if token.lastgroup == "operator":
            skeleton.append(token[0])
        elif token[0].lower() in _KEYWORDS:
            skeleton.append(_KEYWORDS[token[0].lower()])
        else:
            skeleton.append(f"_{position}")
            operands[skeleton[-1]] = _operand(token)
    return _Filler(operands).visit(_parse_skeleton(" ".join(skeleton)))


def _operand(token: re.Match[str]) -> ast.expr:
    text = token[0]
    match token.lastgroup:
        case "text":
            return ast.Constant(text[1:-1])
        case "quoted":
            return ast.Name(text[1:-1], ast.Load())
        case "word":
            return ast.Name(text, ast.Load())
        case "date":
            raise InputError(f"Without quotes, {text} is arithmetic. Write '{text}'.")
        case "number":
            if (number := parse_number(text)) is None:
                raise InputError("A number in the formula is too large.")
            return ast.Constant(number)
    advice = _ADVICE.get(text, "Put a name that contains it in `backticks`, and text in 'quotes'.")
    raise InputError(
        f"A formula cannot have {quoted(text)} at character {token.start() + 1}. {advice}"
    )


def _parse_skeleton(skeleton: str) -> ast.expr:
    try:
        tree = ast.parse(skeleton, mode="eval").body
    except SyntaxError:
        raise InputError(
            "The formula cannot be read. Check its brackets and operators; "
            "put a name with spaces in `backticks`, and text in 'quotes'."
        ) from None
    except (RecursionError, MemoryError):  # How Python's parser reports extreme nesting.
        raise _too_deep() from None
    level: list[ast.AST] = [tree]
    for _ in range(MAX_DEPTH + 1):
        if not (level := [child for node in level for child in ast.iter_child_nodes(node)]):
            return tree
    raise _too_deep()


def _too_deep() -> InputError:
    return InputError(
        f"A formula may be at most {MAX_DEPTH} operations deep. Move part of it into a column."
    )


class _Filler(ast.NodeTransformer):
    """Puts the operands back in place of their placeholders."""

    def __init__(self, operands: dict[str, ast.expr]) -> None:
        self.operands = operands

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return self.operands[node.id]
