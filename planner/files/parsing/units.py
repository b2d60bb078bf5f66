"""What may stand beside a number without changing it, and lengths of time."""

import re

_ISO_4217 = """
    AED AFN ALL AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BHD BIF BMD BND BOB BOV BRL BSD BTN BWP
    BYN BZD CAD CDF CHE CHF CHW CLF CLP CNY COP COU CRC CUC CUP CVE CZK DJF DKK DOP DZD EGP ERN ETB
    EUR FJD FKP GBP GEL GHS GIP GMD GNF GTQ GYD HKD HNL HRK HTG HUF IDR ILS INR IQD IRR ISK JMD JOD
    JPY KES KGS KHR KMF KPW KRW KWD KYD KZT LAK LBP LKR LRD LSL LYD MAD MDL MGA MKD MMK MNT MOP MRU
    MUR MVR MWK MXN MXV MYR MZN NAD NGN NIO NOK NPR NZD OMR PAB PEN PGK PHP PKR PLN PYG QAR RON RSD
    RUB RWF SAR SBD SCR SDG SEK SGD SHP SLE SLL SOS SRD SSP STN SVC SYP SZL THB TJS TMT TND TOP TRY
    TTD TWD TZS UAH UGX USD USN UYI UYU UYW UZS VED VES VND VUV WST XAF XAG XAU XBA XBB XBC XBD XCD
    XCG XDR XOF XPD XPF XPT XSU XUA YER ZAR ZMW ZWG ZWL
"""
_OTHER_CODES = "BTC CNH ETH NIS NTD RMB"
CURRENCY_CODES = frozenset([*_ISO_4217.split(), *_OTHER_CODES.split()])
# Only a country may stand before a sign. The M of M€ and the K of K$ multiply.
_SIGNS = (
    r"(?:A|AR|AU|C|CA|CL|CO|EC|HK|J|MX|N|NT|NZ|R|RD|S|SG|TT|U|US)?\$|(?:CN|JP)?¥|(?:E|GB)?£"
    r"|[¤\u20a0-\u20c0]|kr\.?|zł|Kč|Fr\.|Rs\.?|Rp\.?|Ft|lei|TL|RM|[円元원฿]"
)
CURRENCY = f"(?:{'|'.join([_SIGNS, *sorted(CURRENCY_CODES)])})"
"""A pattern for a currency's sign or code."""

_SECONDS = r"(?P<seconds>[0-9]{1,9}(?:[.,][0-9]+)?)"
_DURATIONS = (
    re.compile(
        r"(?:(?P<days>[0-9]{1,9}) days?,? )?(?P<hours>[0-9]{1,9}):(?P<minutes>[0-5][0-9]):"
        rf"(?=[0-5][0-9](?![0-9])){_SECONDS}"
    ),
    re.compile(
        r"P(?:(?P<days>[0-9]{1,9})D)?T(?=[0-9])(?:(?P<hours>[0-9]{1,9})H)?"
        rf"(?:(?P<minutes>[0-9]{{1,9}})M)?(?:{_SECONDS}S)?"
    ),
)
_SECONDS_IN = {"days": 86_400, "hours": 3_600, "minutes": 60, "seconds": 1}
SHORT_DURATION = re.compile(r"[0-9]+:[0-5][0-9]")
"""Hours and minutes, or minutes and seconds: nothing tells which."""


def duration_minutes(text: str) -> float | None:
    """`0:20:00`, `0 days 00:20:00` and ISO 8601's `PT20M` are all 20."""
    for pattern in _DURATIONS:
        if parts := pattern.fullmatch(text):
            counts = parts.groupdict("0").items()
            return sum(float(n.replace(",", ".")) * _SECONDS_IN[unit] for unit, n in counts) / 60
    return None
