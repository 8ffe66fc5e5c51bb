"""Literals and small expressions that SQLite and DuckDB read alike."""

from collections.abc import Iterable

from gambench.errors import InputError


def number(value: float, style: str = "") -> str:
    """An exponent makes DuckDB read a double, not a decimal."""
    digits = format(float(value), style)
    return digits if "e" in digits else f"{digits}e0"


def exact(value: float) -> str:
    """With only the shortest digits, SQLite sometimes reads the neighbouring float."""
    return number(value, ".18g")


def text(value: str, quote: str = "'") -> str:
    if "\0" in value:
        raise InputError(f"SQL cannot hold the NUL character in {value!r}.")
    return quote + value.replace(quote, 2 * quote) + quote


def name(value: str) -> str:
    return text(value, '"')


def among(value: str, options: Iterable[str]) -> str:
    return f"{value} IN ({', '.join(map(text, options))})"


def case(branches: Iterable[tuple[str, object]], otherwise: object = "NULL") -> str:
    """The result of the first condition that holds."""
    whens = " ".join(f"WHEN {condition} THEN {result}" for condition, result in branches)
    return f"CASE {whens} ELSE {otherwise} END" if whens else str(otherwise)


def switch(value: str, results: Iterable[tuple[str, object]]) -> str:
    """The result beside the literal that equals `value`, or NULL."""
    whens = " ".join(f"WHEN {literal} THEN {result}" for literal, result in results)
    return f"CASE {value} {whens} END" if whens else "NULL"
