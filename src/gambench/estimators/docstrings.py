"""Completing each estimator's docstring, so that a parameter is described in one place.

A classifier or a regressor writes a summary and an example. Its other paragraphs come from its
private ancestors, such as the class that the two share. A parameter or an attribute takes the
description of the nearest class that has one. Defaults come from the signature.
"""

import re
from inspect import Parameter, cleandoc, signature

_HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)


def complete_docstring(estimator: type) -> None:
    """Fill in the class's own NumPy-style docstring with all that it shares with others."""
    if not estimator.__doc__:
        return
    ours = [kind for kind in estimator.__mro__[:-1] if not kind.__module__.startswith("sklearn")]
    own, *inherited = (sections(kind.__doc__ or "") for kind in ours)
    family = [sections(kind.__doc__ or "") for kind in ours[1:] if kind.__name__.startswith("_")]
    described: dict[str, str] = {}
    attributes: dict[str, str] = {}
    for source in (*reversed(inherited), own):
        described |= entries(source.get("Parameters", ""))
        attributes |= entries(source.get("Attributes", ""))
    known = signature(estimator).parameters
    # A class's own decorator adds its parameters only after this has run.
    parameters = [
        text for name, text in entries(own.get("Parameters", "")).items() if name not in known
    ]
    parameters += [
        _with_default(described[name], known[name]) for name in known if name in described
    ]
    found = {"Parameters": "\n".join(parameters), "Attributes": "\n".join(attributes.values())}
    others = {title: text for source in (*family[::-1], own) for title, text in source.items()}
    found |= {title: text for title, text in others.items() if title not in ("", *found)}
    parts = [own[""], *(source[""].partition("\n\n")[2] for source in family)]
    parts += [f"{title}\n{'-' * len(title)}\n{text}" for title, text in found.items() if text]
    estimator.__doc__ = "\n\n".join(filter(None, parts)) + "\n"


def sections(docstring: str) -> dict[str, str]:
    """Each section's text by its title. What stands before the first has the title ""."""
    parts = ["", *_HEADING.split(cleandoc(docstring))]
    return {title: text.strip() for title, text in zip(parts[::2], parts[1::2], strict=True)}


def entries(section: str) -> dict[str, str]:
    """Each `name : type` line with the description under it, by name."""
    return {entry.split()[0]: entry for entry in re.split(r"\n+(?=\S)", section) if entry}


def _with_default(entry: str, parameter: Parameter) -> str:
    heading, _, description = entry.partition("\n")
    if parameter.default is Parameter.empty:
        return entry
    return f"{heading.partition(', default=')[0]}, default={parameter.default!r}\n{description}"
