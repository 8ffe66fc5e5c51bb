"""Completing each estimator's docstring, so that a parameter is described in one place.

A public class writes a summary and an example. Its other paragraphs come from its private
ancestors, such as the class that a classifier shares with its regressor. A parameter or
an attribute takes the first description that the class, its ancestors or `SHARED` has. Defaults
come from the signature. An attribute of `SHARED` is shown where a class lists its bare name.
"""

import re
from inspect import Parameter, cleandoc, signature

SHARED = """
Parameters
----------
n_layers : int
    The number of layers of trees.
n_trees : int
    The number of trees in each layer.
depth : int
    The depth of each tree, from 1 to 10.
extra_outputs : int
    The outputs that each tree has beyond one for each score.
column_fraction : float
    The share of the inputs that a tree may choose from.
output_dropout : float
    The rate of dropout on the trees' outputs.
head : "linear" or "mean"
    How the trees' outputs become scores: by learnt weights, or as the mean of their first ones.
head_dropout : float or None
    The rate of dropout on the weights of a linear head. None is 0.3. A mean has no weights.
l2_lambda : float
    The penalty on the mean square of the trees' outputs.
quantile_noise : float
    The jitter that breaks ties before a column is turned into normal scores, in standard
    deviations.
hidden_sizes : sequence of int
    The number of units in each layer of a column's network.
unit : "relu" or "exu"
    The units of the first layer. The NAM paper uses ExU units with `hidden_sizes=(1024,)`.
n_members : int
    The size of the ensemble. With several members, each sees seven eighths of the rows.
dropout : float
    The rate of dropout on hidden units.
feature_dropout : float
    The rate of dropout on whole columns.
output_penalty : float
    The penalty on the mean square of each column's shape.
learning_rate : float
    The size of the optimiser's steps.
batch_size : int
    The number of rows in a step.
warmup_steps : int
    The steps over which the learning rate rises from zero.
decay_steps : int
    The learning rate falls to a fifth after this many steps without progress. 0 is never.
max_steps : int
    The most steps to train for.
patience_steps : int
    Training stops after this many steps without a lower validation error, counted from the end
    of any annealing.
weight_decay : float
    The penalty on the squares of the weights.
compile : "auto" or bool
    Whether to use `torch.compile`. "auto" does so only for NODE and NODE-GAM on a CPU, when the
    fit is long enough to repay it. On a GPU, True also replays a network's steps as CUDA graphs.
    Without a C++ compiler the same code runs uncompiled.
device : str
    "cpu", "cuda", "cuda:1" and so on, or "auto" for a GPU where one works. A named GPU that does
    not work is an error. The fitted model is always on the CPU.
n_jobs : int or None
    The most threads to use. None is every core, or `OMP_NUM_THREADS` where that is set; -1 is
    every core, and -2 all but one.
random_state : int, RandomState or None
    On one CPU with the same threads, a seed always gives the same model.
verbose : "auto" or bool
    Whether to show a progress bar. "auto" does so on a terminal, once a fit has taken two seconds.
categorical_features : list of str or int, or None
    Columns whose numbers or dates are codes, by name or position. Text is always a category.
keep_columns : list of str or int, or None
    Columns to use even though they look like identifiers, which are otherwise left out.
min_count : int
    The fewest rows that a category needs to be named in the model. Rarer ones are pooled. It is
    also the fewest rows in a bin of measurements.
weight_meaning : "relative", "counts" or None
    With "relative", only the ratios of `sample_weight` matter. With "counts", a weight of 3 is
    three separate cases. None is "relative", but refuses what looks like a table of counts.

Attributes
----------
history_ : list of (step, learning_rate, error)
    The validation error every 100 steps: one less the AUC for two classes, and otherwise the
    log-loss, or the mean squared error of the standardised target.
"""

_HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)
_LAST_SECTIONS = ("See Also", "Notes", "References", "Examples")


def complete_docstring(estimator: type) -> str:
    """The class's own NumPy-style docstring, with all that it shares with others filled in."""
    ours = [kind for kind in estimator.__mro__[:-1] if not kind.__module__.startswith("sklearn")]
    own, *inherited = (sections(kind.__doc__ or "") for kind in ours)
    family = [sections(kind.__doc__ or "") for kind in ours[1:] if kind.__name__.startswith("_")]
    shared = sections(SHARED)
    described = entries(shared["Parameters"])
    attributes: dict[str, str] = {}
    for source in (*reversed(inherited), own):
        described |= entries(source.get("Parameters", ""))
        attributes |= entries(source.get("Attributes", ""))
    attributes |= {k: v for k, v in entries(shared["Attributes"]).items() if attributes.get(k) == k}
    known = signature(estimator).parameters
    # A class's own decorator adds its parameters only after this has run.
    parameters = [
        text for name, text in entries(own.get("Parameters", "")).items() if name not in known
    ]
    parameters += [
        _with_default(described[name], known[name]) for name in known if name in described
    ]
    found = {"Parameters": "\n".join(parameters), "Attributes": "\n".join(attributes.values())}
    for title in _LAST_SECTIONS:
        found[title] = next((source[title] for source in (own, *family) if title in source), "")
    parts = [own[""], *(source[""].partition("\n\n")[2] for source in family)]
    parts += [f"{title}\n{'-' * len(title)}\n{text}" for title, text in found.items() if text]
    return "\n\n".join(filter(None, parts)) + "\n"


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
