"""A column's name or its values show that it holds personal data, which must not be published."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address

from drift_exporter.tools.init.common_names import FAMILY_NAMES, GIVEN_NAMES

_PERSON = (
    "user|customer|client|account|member|patient|person|employee|agent|author|owner|assignee|reviewer|contact"
    "|caller|sender|recipient|buyer|seller|driver|doctor|physician|nurse|student|teacher|guest|passenger|rider"
    "|applicant|candidate|borrower|holder|cardholder|manager|operator|rep|salesperson|payee|payer|subscriber"
    "|annotator|approver|reporter|requester|technician|courier|beneficiary"
)
PERSONAL_NAME = (
    r"(.*_)?(e_?mail|(tele|cell)?phone|msisdn|fax|addr(ess)?|street|ip|ipv_[46]|ssn|iban|passport|dob|password"
    r"|secret|token|api_key|(first|last|full|middle|given|family|maiden|sur|fore|nick|user)_?name)"
    r"(_number|_num|_no|_hash|(_line)?_[123])?"
    r"|(.*_)?(user|customer|client|account|member|patient|person|employee|agent|session|device|visitor)"
    r"_(id|uuid|name|number|key)|name"
)
"""A column of this name is personal, unless it is a flag or a measurement."""

_ROLE_NAME = rf"(.*_)?(({_PERSON})(_?name)?|by|assigned_to)"
_ACCOUNT_NAME = r"(.*_)?(user|patient|customer|employee|login|handle)"
_PHONE_NAME = r"(.*_)?(mobile|cell|tel|contact|caller|callee|whatsapp|sms)(_.*)?"
_VERSION_NAME = r"(.*_)?(version|ver|release|build|revision|firmware|sdk)(_.*)?"
# Places and brands are often named after people, and articles have long numbers.
_THING_NAME = (
    r"(.*_)?(city|town|state|county|country|region|district|station|airport|store|brand|make|product|item"
    r"|sku|ean|upc|gtin|isbn|barcode)(_(name|id|code))?"
)
_NUMBER_NAME = r"(.*_)?(id|amount|total|sum|count|size|bytes|price|revenue|value|volume|cap|ns|us|ms)(_.*)?"

_EMAIL = re.compile(r"\S+@\S+\.[A-Za-z]+")
# These are seldom anything else, so a few among a column's values are enough.
_SURE = re.compile(
    r"""(?ix) (.*\W)? [\w.+-]+ @ [\w.-]+ \. [a-z]{2,} (\W.*)?     # e-mail, among other words
    | (tel:)? \+ (?=(\D*\d){8}) [1-9] [\d ()./-]{7,20}            # international phone
    | (1[ .-])? (\(\d{3}\)[ ]?|\d{3}[ .-]) \d{3} [ .-] \d{4} ([ ]?(x|ext\.?)[ ]?\d+)?  # North American phone
    | \d{3}-\d\d-\d{4}                                            # social security number
    | [a-z]{2}\d\d [ ]? [a-z\d]{4} ([ ]?\d{4}){2} [ a-z\d]{0,20}  # IBAN
    | [3-6]\d{3} ([ -]\d{4}){3}                                   # payment card
    | [\da-f]{2} ([:-][\da-f]{2}){5}                              # MAC address
    """
)
_STREET = re.compile(
    r"""(?ix) (?=.*\d) (.*\W)? (
        \d+[a-z]?,? [ ] ([\w.'-]+[ ]){1,4}
        (street|st|road|rd|avenue|ave|lane|ln|drive|dr|boulevard|blvd|way|court|ct|place|pl|square|terrace
        |close|crescent|circle|highway|hwy|parkway|pkwy|trail|row|gardens)
    | [\w -]+ (stra(ss|ß)e|str\.|weg|gasse|platz|allee|laan|straat|gracht|gatan|vägen|vej|gade) [ ] \d+[a-z]?
    | \d+,? [ ] (rue|avenue|boulevard|chemin|allée) [ ] \w+
    | (rue|calle|carrer|via|viale|piazza|avenida|rua|ul\.) [ ] [^\d]+ \d+[a-z]?
    | p\.?o\.? [ ]box[ ] \d+
    | [a-z]+,[ ] (?-i:[A-Z]{2}) [ ] \d{5}                         # town, state and ZIP code
    ) (\W.*)?"""
)
# Dates have at most eight digits.
_NATIONAL_PHONE = re.compile(r"\(?0(?=[1-9]|0[1-9])([ ()./-]{0,2}\d){8,13}|[2-9]\d\d[ -]\d{4}|\d{5} \d{5}")
# Numbers as long as this are phone numbers, unless they are epoch seconds or begin with a date.
_BARE_PHONE = re.compile(r"(?!1\d{9}$|20[0-3]\d[01]\d[0-3]\d)[1-9]\d{9,11}")
_DIALLED = re.compile(r"[\d ()+./-]{7,}")
_HANDLE = re.compile(r"@?[^\W\d]\S+")
_TITLE = re.compile(r"(?i)(mr|mrs|ms|miss|dr|prof|herr|frau|mme)\.? \w.*")
_INITIAL = re.compile(r"([A-Z]\. ?)+[A-Z][^\W\d_]+|[A-Z][a-z]+,? [A-Z]\.")
_PARTICLES = {"van", "von", "de", "der", "den", "da", "di", "del", "la", "le", "al", "el", "bin", "dos"}
_NO_PERSON = re.compile(
    r"(?i)\b(san|santa|sao|saint|st|fort|port|new|north|south|east|west|city|beach|inc|ltd|llc|gmbh|corp|co"
    r"|group|bank|team|support|service|sales|app|web|mobile|desktop|api|bot|agent|user|customer|business"
    r"|chrome|firefox|safari|edge|plan|tier|pro|plus|premium|standard|basic|first|high|low)\b"
)

# A longer value is prose, whose words are published only where many rows share them.
_LONGEST_VALUE = 150
_MOST_VALUES = 300
_FEW = 0.1
_MOST = 0.5
_NEARLY_ALL = 0.9
# The lists know more than this share of any group of people, and far less of cities, teams and products.
_KNOWN_NAMES = 0.35
# A column called `customer` may hold a few kinds of customer.
_MOST_KINDS = 20
# The parts of a version count up from 0, and seldom pass this. Those of an address run to 255.
_LARGE_PART = 30


def personal_values(name: str, values: Sequence[str]) -> str | None:
    """Return what kind of personal data a column's distinct values are, if any.

    The name is in lower case, with underscores.
    """
    values = [value.strip() for value in values[:_MOST_VALUES]]
    short = [value for value in values if len(value) <= _LONGEST_VALUE]

    def share(test: Callable[[str], object]) -> float:
        return sum(bool(test(value)) for value in short) / max(1, len(values))

    def is_named(pattern: str) -> bool:
        return re.fullmatch(pattern, name) is not None

    if any(map(_EMAIL.fullmatch, short)) or share(_SURE.fullmatch) >= _FEW:
        return "personal or secret"
    addresses = share(lambda value: _is_in_use(_ip_in(value), is_version=is_named(_VERSION_NAME)))
    if addresses >= max(_FEW, _MOST * share(_ip_in)):
        return "personal: IP addresses"
    if is_named(_THING_NAME):
        return None
    if share(_STREET.fullmatch) >= _KNOWN_NAMES:
        return "personal: street addresses"
    is_dialled = is_named(_PHONE_NAME) and share(_DIALLED.fullmatch) >= _MOST
    is_bare = not is_named(_NUMBER_NAME) and share(_is_bare_phone) >= _NEARLY_ALL
    if is_dialled or is_bare or share(_NATIONAL_PHONE.fullmatch) >= _MOST:
        return "personal: phone numbers"
    is_role = is_named(_ROLE_NAME)
    are_accounts = is_named(_ACCOUNT_NAME) and len(values) > _MOST_KINDS and share(_HANDLE.fullmatch) >= _MOST
    are_full_names = share(_is_known_full_name) >= _KNOWN_NAMES or (
        is_role and share(_could_be_name) >= _MOST
    )
    are_single_names = len(values) > 1 and share(_is_known_single_name) > (_KNOWN_NAMES if is_role else _MOST)
    if are_accounts or are_full_names or are_single_names:
        return "personal: people's names"
    return None


def _ip_in(value: str) -> IPv4Address | IPv6Address | None:
    """Return the address that a value is, perhaps with a port, a mask or the proxies after it."""
    found = re.fullmatch(r"(\d+(?:\.\d+){3})(?:[:/,].*)?|\[?([\da-fA-F]*:[\da-fA-F:.]+)(?:[\]/,].*)?", value)
    try:
        return ip_address(found[1] or found[2]) if found else None
    except ValueError:
        return None


def _is_in_use(address: IPv4Address | IPv6Address | None, *, is_version: bool) -> bool:
    """Return whether an address looks like a machine's, and not like the version 1.2.3.4."""
    if not isinstance(address, IPv4Address):
        return address is not None
    first = address.packed[0]
    large_parts = sum(part > _LARGE_PART for part in address.packed)
    if is_version:
        return (address.is_private and first > _LARGE_PART) or large_parts >= 3
    return (address.is_private and first > 0) or large_parts >= 2


def _is_bare_phone(value: str) -> bool:
    """Return whether a long number could be a phone's. Sizes and limits are round."""
    return bool(_BARE_PHONE.fullmatch(value)) and int(value) % 100_000 != 0 and int(value) % 1024 != 0


@lru_cache(_MOST_VALUES)
def _parts_of(value: str) -> tuple[str, ...]:
    """Return a name's words as the lists spell them, or none if it cannot be a person's."""
    plain = re.sub(r"[\u0300-\u036f'\u2019]|\d+$", "", unicodedata.normalize("NFKD", value)).lower()
    parts = [part for part in re.split(r"[ ,._-]+", plain) if part and part not in _PARTICLES]
    is_plausible = len(parts) <= 4 and all(map(str.isalpha, parts)) and not _NO_PERSON.search(" ".join(parts))
    return tuple(parts) if is_plausible else ()


def _could_be_name(value: str) -> bool:
    """Return whether a value is written as a full name is, whoever's it may be."""
    words = [word for word in value.split() if word not in _PARTICLES]
    has_no_case = value.isalpha() and value.lower() == value.upper()
    is_capitalised = len(words) > 1 and not any(word[0].islower() for word in words)
    return bool(_parts_of(value)) and (is_capitalised or has_no_case)


def _is_known_full_name(value: str) -> bool:
    parts = _parts_of(value)
    if len(parts) < 2:
        return False
    if _TITLE.fullmatch(value) or _INITIAL.fullmatch(value):
        return True
    # Either name may come first.
    has_given = parts[0] in GIVEN_NAMES or ("," in value and parts[1] in GIVEN_NAMES)
    has_family = parts[0] in FAMILY_NAMES or parts[-1] in FAMILY_NAMES
    # In lower case, one half is not enough: `max_tokens` is nobody.
    return (has_given or has_family) if _could_be_name(value) else (has_given and has_family)


def _is_known_single_name(value: str) -> bool:
    parts = _parts_of(value)
    return bool(parts) and (parts[0] in GIVEN_NAMES or parts[0] in FAMILY_NAMES) and len(parts) == 1
