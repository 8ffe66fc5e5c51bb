"""The unit of work of every experiment."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Job:
    """One experiment's work on one fold of one data set, and all that it is told.

    Attributes
    ----------
    dataset, model : str
        The names of the cards.
    fold : int
    key : str
        Changes with anything that could change the results. A record with another key is stale.
    estimator : str
        The dotted path of the class.
    settings : dict
        Its arguments.
    seed : int
    validation : {"stops", "second_fit", "skipped", "averages"}
        What the model does with the validation rows.
    table_options : dict
        How the data set's card wants its columns read.
    experiment : str
        The module in `gambench.benchmark.experiments` that runs the job.
    arm : str
        Names a job that is no cell of the comparison table, such as "multitask-nam".
    design : dict
        Whatever else the experiment needs, as JSON values.
    needs : dict
        The key of each job on the same fold that must run first, by its `name`.
    fits : float
        About how many fits of the model it takes, for a first guess at its time.
    optional : bool
        Whether the jobs that need it go on without it. It then fails into a record without scores.
    """

    dataset: str
    model: str
    fold: int
    key: str
    estimator: str
    settings: dict[str, Any]
    seed: int
    validation: Literal["stops", "second_fit", "skipped", "averages"]
    table_options: dict[str, Any] = field(default_factory=dict)
    experiment: str = "comparison"
    arm: str = ""
    design: dict[str, Any] = field(default_factory=dict)
    needs: dict[str, str] = field(default_factory=dict)
    fits: float = 1
    optional: bool = False

    @property
    def name(self) -> str:
        """That of its folder and record. No card's name starts with an underscore."""
        return f"_{self.arm}" if self.arm else self.model

    @property
    def place(self) -> tuple[str, str, int]:
        return self.dataset, self.name, self.fold

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    def __str__(self) -> str:
        verb = "Averaging" if self.validation == "averages" else "Training"
        what = f"Running {self.arm}" if self.arm else f"{verb} {self.model}"
        return f"{what} on {self.dataset}, fold {self.fold}"
