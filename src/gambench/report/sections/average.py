"""What a model average did: the weight that it gave each model, and how it scores beside them."""

import pandas as pd

from gambench.additive.plots.draw import plain
from gambench.benchmark.record import Results
from gambench.benchmark.run import DatasetInfo
from gambench.render import METRICS, Section, Table
from gambench.render.charts import over_folds, whisker_panel
from gambench.report.comparison import Comparison


def weights_table(results: Results) -> Table:
    rows = [
        [record.dataset, record.model, record.fold, member, weight]
        for record in results.records
        for member, weight in record.weights.items()
    ]
    header = ["dataset", "model", "fold", "member", "weight"]
    return Table(name="weights", values=pd.DataFrame(rows, columns=header))


def average_section(comparison: Comparison, dataset: DatasetInfo) -> Section:
    """For each average: its weights, and each model's test loss less its own, fold by fold."""
    metric = "rmse" if dataset.task == "regression" else "log_loss"
    records = comparison.records(dataset)
    complete = [model for model, own in records.items() if len(own) == len(dataset.folds)]
    losses = pd.DataFrame(comparison.scores(dataset, metric), columns=complete, dtype=float)
    panels = []
    for average in complete:
        weights = pd.DataFrame([record.weights for record in records[average]]).fillna(0)
        if weights.empty:
            continue
        excess = losses.drop(columns=average).sub(losses[average], axis="index")
        for folds, title, unit in [
            (weights, f"Weights in {plain(comparison.styles[average].label, 24)}", "Weight"),
            (excess, "Each model alone", f"{METRICS[metric].label} on test, less the average's"),
        ]:
            rows = {
                style.label: {style: over_folds(folds[model])} if model in folds else {}
                for model, style in comparison.styles.items()
                if model in weights or model in excess
            }
            panels.append(whisker_panel(rows, title, unit))
    if not panels:
        return Section("Model average")
    caption = (
        f"{comparison.describe_means(dataset, 'whiskers')}. Right of 0, a model alone is worse "
        "than the average."
    )
    figure = comparison.figure(
        "average", "model average", panels, caption, list(records), dataset=dataset, n_columns=2
    )
    return Section("Model average", ["tables/weights.csv has each fold's weights."], [], [figure])
