"""Numbers as a reader expects them."""

MISSING = "-"


def number(value: float | None) -> str:
    """Whole from 1,000 up, to two decimals from 0.01, and to three digits below that."""
    if value is None:
        return MISSING
    if abs(value) >= 1000 or value == round(value):
        return f"{round(value):,}"
    return f"{value:.2f}" if abs(value) >= 0.01 else f"{value:.3g}"


def money(value: float | None, currency: str | None) -> str:
    return f"{number(value)} {currency}" if currency and value is not None else number(value)


def signed(value: float | None) -> str:
    return f"+{number(value)}" if value is not None and value > 0 else number(value)


def percent(share: float | None) -> str:
    if share is None:
        return MISSING
    return f"{share:.1%}" if abs(share) >= 0.01 or share == 0 else f"{100 * share:.2g}%"


def count(amount: float, noun: str, plural: str | None = None) -> str:
    return f"{number(amount)} {noun if amount == 1 else plural or noun + 's'}"


def printable(text: str) -> str:
    """With control characters spelt out, so that a name cannot drive the terminal."""
    return "".join(
        char if char.isprintable() or char == "\n" else repr(char)[1:-1] for char in text
    )
