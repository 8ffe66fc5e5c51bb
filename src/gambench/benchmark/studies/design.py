"""The `studies` of a preset."""

from typing import Annotated

from pydantic import Field, PositiveFloat, PositiveInt

from gambench.core.cards import Name, Parameters, Strict

Shares = Annotated[tuple[Annotated[float, Field(gt=0, lt=1)], ...], Field(min_length=1)]


class SelfSupervision(Strict):
    """`shares` names the data sets, and the shares of their labels that the learners get.

    `baselines` are cards that learn from the labelled rows alone. `settings` changes cards for this
    study only. `fine_tuning` changes `node_gam` again once it has been pre-trained.
    """

    shares: dict[Name, Shares]
    rates: Annotated[tuple[PositiveFloat, ...], Field(min_length=1)]
    baselines: tuple[Name, ...] = ()
    settings: dict[Name, Parameters] = {}
    fine_tuning: Parameters = {}
    folds: PositiveInt | None = None


class Multitask(Strict):
    """`columns` names the data sets, and the column that gives each row its task.

    Every method has the settings of the card `nam`.
    """

    columns: dict[Name, str]
    n_subnets: PositiveInt


class Studies(Strict):
    self_supervision: SelfSupervision | None = None
    multitask: Multitask | None = None
