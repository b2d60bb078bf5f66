"""The months as Western European spreadsheets name and shorten them."""

from collections import defaultdict

_YEARS = (
    "january february march april may june july august september october november december",
    "januar februar märz april mai juni juli august september oktober november dezember",
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
    "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
    "januari februari maart april mei juni juli augustus september oktober november december",
)
_CONTRACTIONS = {"mrz": 3, "mrt": 3}


def _month_numbers() -> dict[str, int]:
    """By each start of a name, from three letters up, that can mean only one month."""
    meanings = defaultdict(set)
    for year in _YEARS:
        for number, name in enumerate(year.split(), start=1):
            for length in range(3, len(name) + 1):
                meanings[name[:length]].add(number)
    return {start: numbers.pop() for start, numbers in meanings.items() if len(numbers) == 1}


MONTHS = _month_numbers() | _CONTRACTIONS
