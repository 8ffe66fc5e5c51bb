"""report.html: one file that holds its own charts, styles and script."""

import base64
import hashlib
import io
import json
from collections.abc import Sequence
from importlib.resources import files

import numpy as np
from matplotlib.colors import to_hex
from PIL import Image

from gambench.additive.plots.draw import PAIR_COLOURS, tick_labels
from gambench.additive.plots.scale import Scale, number_label
from gambench.benchmark.record import Results
from gambench.benchmark.run import Failure
from gambench.report import table
from gambench.report.federation.write import Section
from gambench.report.figures import Drawn
from gambench.report.style import Styles
from gambench.report.templating import render

_LEVELS = 65  # Odd, so that 0 has the middle colour.
_PALETTE = PAIR_COLOURS(np.append(np.linspace(0, 1, _LEVELS), np.nan), bytes=True)[:, :3]


def render_page(
    results: Results,
    drawn: Sequence[Drawn],
    styles: Styles,
    federation: Section | None,
    verdict: str,
    studies: str,
) -> str:
    """`verdict` and `studies` are markup, and empty where the run has none."""
    parts = list(table.parts(results).values()) or [results]
    tables = [table.score_table(part) for part in parts]
    for make in (table.log_loss_table, table.time_table):
        tables += [made for part in parts if part.records and (made := make(part))]
    tried = {own.dataset for own in results.records} | {own.dataset for own in _failed(results)}
    script = (files(__package__) / "templates" / "report.js").read_text(encoding="utf-8")
    return render(
        "report.html",
        {"heat_map": _heat_map, "ticks": _ticks, "number": _number},
        run=results.run,
        label=table.run_label(results.run),
        n_failures=len(_failed(results)),
        tables=tables,
        verdict=verdict.strip(),
        studies=studies,
        sections=[
            (item, table.dataset_table(results, item.dataset, "fit_seconds", "peak_mb"))
            for item in drawn
            if item.dataset.name in tried
        ],
        federation=federation,
        styles=styles,
        settings=_settings(results),
        versions=_versions(results),
        ramp=", ".join(to_hex(PAIR_COLOURS(share)) for share in np.linspace(0, 1, 11)),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _failed(results: Results) -> list[Failure]:
    return [failure for failure in results.failures if failure.kind == "failed"]


def _heat_map(values: np.ndarray, limit: float) -> str:
    """A bare image, a pixel to a cell: hundreds of pairs would take Matplotlib minutes."""
    levels = np.round((np.clip(values / limit, -1, 1) + 1) / 2 * (_LEVELS - 1))
    image = Image.fromarray(np.nan_to_num(levels, nan=_LEVELS).astype(np.uint8).T[::-1])
    image.putpalette(_PALETTE.tobytes())
    content = io.BytesIO()
    image.save(content, "png")
    return "data:image/png;base64," + base64.b64encode(content.getvalue()).decode()


def _ticks(scale: Scale) -> dict[str, object]:
    labels, slanted = tick_labels(scale)
    shares = (round(100 * position / len(scale), 1) for position in scale.ticks)
    marks = list(zip(shares, labels, strict=True))
    return {"marks": marks, "slanted": slanted, "longest": max(map(len, labels), default=0)}


def _number(value: float) -> str:
    return number_label(float(f"{value:.3g}"))


def _settings(results: Results) -> dict[str, list[dict[str, str]]]:
    """For each data set, how each model was run. What differs between folds is listed in turn."""
    settings: dict[str, list[dict[str, str]]] = {}
    for dataset in results.run.datasets:
        settings[dataset.name] = []
        for model in table.ordered_models(results):
            folds = [
                {
                    "Model": model.label,
                    "Estimator": record.estimator,
                    "Settings": ", ".join(
                        f"{name}={json.dumps(value, ensure_ascii=False)}"
                        for name, value in record.settings.items()
                    ),
                    "Seed": str(record.seed),
                    "Device": record.device,
                    "Threads": str(record.threads),
                    "Rows": ", ".join(f"{n:,} {part}" for part, n in record.rows.items()),
                    "Data SHA-256": record.data_sha256[:12],
                }
                for record in results.records
                if (record.dataset, record.model) == (dataset.name, model.name)
            ]
            if folds:
                row = {name: "; ".join(dict.fromkeys(f[name] for f in folds)) for name in folds[0]}
                settings[dataset.name].append(row)
    return settings


def _versions(results: Results) -> dict[str, str]:
    seen = sorted({item for record in results.records for item in record.versions.items()})
    return {name: ", ".join(v for other, v in seen if other == name) for name, _ in seen}
