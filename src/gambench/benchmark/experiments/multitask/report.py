"""The multitask study's table, and each task's shapes."""

import json
from collections.abc import Iterator
from typing import Any

from gambench.benchmark.record import Results
from gambench.benchmark.run import DatasetInfo
from gambench.benchmark.study_results import SPREAD, StudyResults, heading
from gambench.render import Figure, ModelStyle, Section, escape, score_entry

_METHODS = {"pooled": "Single-task NAM", "separate": "A NAM per task", "multitask": "Multitask NAM"}
_MOST_SHAPES = 12


def section(study: StudyResults) -> Section:
    rows = []
    for dataset in study.datasets:
        for task in [*filter(None, study.distinct(dataset, "task")), None]:
            values = {m: study.values(dataset, method=m, task=task) for m in _METHODS}
            entries = [score_entry(own, dataset.metric) for own in values.values()]
            change, like = values["multitask"] - values["pooled"], values["pooled"].mean()
            entries.append(score_entry(change, dataset.metric, like=like, signed=True))
            rows.append([heading(dataset), task or "All rows", *entries])
    notes = [
        f"{SPREAD} A difference is taken fold by fold.",
        "The single-task NAM learns from all rows, with the task as one of its columns. A NAM per "
        "task learns from that task's rows alone. All three have the same settings.",
    ]
    header = ["Data set", "Task", *_METHODS.values(), "Multitask less single"]
    table = study.table("Test scores of single-task and multitask NAMs", header, rows, notes)
    return Section("Multitask NAMs", tables=[table], figures=_figures(study))


def study_scores(results: Results) -> dict[tuple[str, str, str], dict[int, float]]:
    """The study as published figures name it: `(data set, model, metric)`, by fold.

    A task's rows are the data set `<name>_<task in lower case>`.
    """
    models = {"pooled": "nam", "multitask": "nam_multitask"}
    found: dict[tuple[str, str, str], dict[int, float]] = {}
    for record in StudyResults(results, "multitask").records:
        for score in (score for score in record.scores if score["method"] in models):
            name = f"{record.dataset}_{score['task'].lower()}" if score["task"] else record.dataset
            for metric, value in score["metrics"].items():
                found.setdefault((name, models[score["method"]], metric), {})[record.fold] = value
    return found


def _figures(study: StudyResults) -> Iterator[Figure]:
    for dataset in study.datasets:
        if study.results.run.has_shapes(dataset.name):
            files = (study.results.folder(r) / "shapes.json" for r in study.records_on(dataset))
            yield _shapes(study, dataset, [json.loads(file.read_bytes()) for file in files])


def _shapes(study: StudyResults, dataset: DatasetInfo, folds: list[dict[str, Any]]) -> Figure:
    import seaborn as sns

    from gambench.additive.explanation import Explanation
    from gambench.additive.plots.scale import make_scale
    from gambench.render.charts import over_folds, shape_panel

    pooled = [Explanation.from_plain(fold["pooled"]) for fold in folds]
    models = {ModelStyle("Single-task", "#555555", "GA2M"): pooled}
    tasks = list(folds[0]["by_task"])
    colours = sns.color_palette("colorblind", len(tasks)).as_hex()
    for task, colour in zip(tasks, colours, strict=True):
        own = [Explanation.from_plain(f["by_task"][task]) for f in folds if task in f["by_task"]]
        models[ModelStyle(f"Multitask: {task}", colour)] = own
    first, shared = pooled[0], list(models.values())[-1][0].terms
    unit = "Effect" if dataset.task == "regression" else "Log-odds"
    panels = []
    for key in sorted(shared, key=lambda key: -first.importances[key])[:_MOST_SHAPES]:
        term = first.terms[key]
        scale = make_scale(first.columns[term.columns[0]], term.axes[0], term.counts)
        curves = {
            style: over_folds([own.scores(key, [scale])[:, -1] for own in explanations])
            for style, explanations in models.items()
        }
        panels.append(shape_panel(scale, curves, unit))
    caption = (
        f"{study.results.run.title}. Means over folds; bands are ± 1 standard deviation. Each "
        "curve is centred on the rows that it scores. The grey strip is the density of all rows."
    )
    if dataset.task == "multiclass":
        caption += " The scores are those of the last class."
    title = f"{dataset.label}: single-task and multitask shapes"
    name = f"{escape.file_name(dataset.name)}/study_multitask"
    return Figure(title, panels, caption, name, legend=list(models))
