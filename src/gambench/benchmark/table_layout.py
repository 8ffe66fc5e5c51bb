"""Which models meet which data sets, given a preset's tables and the user's choices."""

from collections.abc import Sequence
from dataclasses import replace

from gambench.benchmark.config import Config, Preset
from gambench.benchmark.run import TableLayout


def choose_tables(
    preset: Preset, config: Config, own_models: Sequence[str], own_datasets: Sequence[str]
) -> list[TableLayout]:
    """The tables that still have cells. A preset that lists none is one table.

    A model that no table lists joins them all, and such a data set joins the first. A model and a
    data set that the configuration both names always meet.
    """
    listed = preset.tables or (TableLayout("", "", preset.datasets, preset.models),)
    models = _once(config.models or (*preset.models, *own_models))
    datasets = _once(config.datasets or (*preset.datasets, *own_datasets))
    tables = [
        replace(
            table,
            models=tuple(m for m in models if m in table.models or m not in preset.models),
            datasets=tuple(
                d
                for d in _once(config.datasets or (*table.datasets, *datasets))
                if d in table.datasets or (table is listed[0] and d not in preset.datasets)
            ),
        )
        for table in listed
    ]
    if config.models and config.datasets:
        for dataset in datasets:
            homes = [i for i, table in enumerate(tables) if dataset in table.datasets]
            met = {model for i in homes for model in tables[i].models}
            first = tables[homes[0]]
            joined = tuple(m for m in models if m in first.models or m not in met)
            tables[homes[0]] = replace(first, models=joined)
    return [table for table in tables if table.models and table.datasets]


def _once(names: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))
