"""Numbers and outside text, as people type and read them."""

import itertools
import re
import time
from collections.abc import Callable

from .secrets import redact

UNKNOWN = "?"
_COUNT = re.compile(r"(\d{1,12}(?:\.\d{1,6})?)\s*([km]?)", re.IGNORECASE | re.ASCII)
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Text that cannot steer a terminal or reveal a key. Line breaks survive."""
    return _UNSAFE.sub("\ufffd", redact(text.replace("\r\n", "\n")))


def one_line(text: str) -> str:
    return printable(text).replace("\n", " ").replace("\t", " ")


def slug(name: str) -> str:
    """Hermes's spelling of a provider entry's name."""
    return name.strip().lower().replace(" ", "-")


def joined(separator: str, *parts: str | None) -> str:
    """The parts that are not empty."""
    return separator.join(filter(None, parts))


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]


def first_free(name: str, separator: str, taken: Callable[[str], object]) -> str:
    """`name`, or else it numbered from 2."""
    numbered = (f"{name}{separator}{number}" for number in itertools.count(2))
    return next(each for each in itertools.chain([name], numbered) if not taken(each))


def parse_count(text: str) -> int | None:
    """`128k`, `1M`, `128,000` or `128_000` as a number; k is 1,000."""
    match = _COUNT.fullmatch(re.sub(r"(?<=\d)[,_ ](?=\d{3}(?!\d))", "", text.strip()))
    if not match or (not match[2] and float(match[1]) % 1):
        return None
    return round(float(match[1]) * {"": 1, "k": 1_000, "m": 1_000_000}[match[2].lower()]) or None


def count(number: int | None) -> str:
    return UNKNOWN if number is None else f"{number:,}"


def short_count(number: int | None) -> str:
    if number is None:
        return UNKNOWN
    if number >= 999_500:
        return f"{number / 1e6:.2f}".rstrip("0").rstrip(".") + "M"
    return f"{number / 1e3:.0f}K" if number >= 1_000 else str(number)


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def price(dollars: float | None) -> str:
    if dollars is None:
        return UNKNOWN
    return f"{dollars:.4f}".rstrip("0") if 0 < dollars < 0.01 else f"{dollars:,.2f}"


def age(then: float) -> str:
    import humanize

    return humanize.naturaldelta(max(0.0, time.time() - then))


def clock_time(moment: float) -> str:
    today = moment - time.time() < 20 * 3600
    return time.strftime("%H:%M" if today else "%d %b %H:%M", time.localtime(moment))


def countdown(moment: float) -> str:
    minutes, seconds = divmod(max(0, round(moment - time.time())), 60)
    hours, minutes = divmod(minutes, 60)
    if hours >= 48:
        return f"{hours // 24} days"
    return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"
