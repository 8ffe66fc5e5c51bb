"""Copying a run into a small folder that can be shared, redrawn and built on.

    kept.json            the files below, which keeping another run here replaces
    run.json             the `Run`
    kept/                each data set's records, and their summaries
    records/             those of the studies and the federation, as in the run
    scores.csv  tables/  figures/  report.html

It holds no row, label or prediction of the data, and none of the cells' models.
"""

import json
import shutil
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from gambench.benchmark import json_files, record
from gambench.benchmark.record import Kept, Record, Results
from gambench.benchmark.reference import MANIFEST
from gambench.benchmark.run import DatasetInfo, Failure
from gambench.benchmark.summaries import read_summaries, save_summaries
from gambench.core.files import require_writable, write_text
from gambench.errors import InputError, did_you_mean
from gambench.render.parallel import call_all
from gambench.report.comparison import Comparison
from gambench.report.effects import additive_fits, rank_terms
from gambench.report.published import OWN_FILE
from gambench.report.sections.verdict.published_shapes import FIGURE, MATCHES_FILE
from gambench.report.write import write_report

# Beside these, each fit keeps its own leading pairs.
_LEADING_PAIRS = 8
_NOT_KEPT = "The reason was not kept."


def keep(source: Path, target: Path, *, public: Collection[str] = (), n_jobs: int = 1) -> Results:
    """Write the kept folder `target`, and return its results.

    Shapes are kept only of public data, and of the data sets named in `public`.
    """
    results = _declared_public(record.read_results(source), public)
    earlier = _earlier_files(target, results)
    require_writable(target.parent)
    # An earlier kept folder stays whole until the new one has been drawn.
    with TemporaryDirectory(prefix=".keeping-", dir=target.parent) as scratch:
        folder = Path(scratch)
        _write_records(results, folder, n_jobs)
        write_report(folder, n_jobs=n_jobs)
        _move(folder, target, earlier)
    return record.read_results(target)


def _declared_public(results: Results, names: Collection[str]) -> Results:
    known = [dataset.name for dataset in results.run.datasets]
    for name in names:
        if name not in known:
            raise InputError(f"{results.root} has no data set {name!r}.{did_you_mean(name, known)}")
    datasets = tuple(replace(d, public=d.public or d.name in names) for d in results.run.datasets)
    return replace(results, run=replace(results.run, datasets=datasets))


def _earlier_files(target: Path, results: Results) -> set[str]:
    """What an earlier `keep` wrote in `target`, which is all that may be deleted there."""
    source, place = results.root.resolve(), target.resolve()
    if not results.records and not results.study_records:
        raise InputError(f"{results.root} has no finished cell to keep.")
    if place.is_relative_to(source) or source.is_relative_to(place):
        raise InputError(f"{target} and {results.root} must lie apart. Choose another folder.")
    if not target.exists() or (target.is_dir() and not any(target.iterdir())):
        return set()
    manifest = target / MANIFEST
    if not manifest.is_file():
        raise InputError(f"{target} exists, and is not a kept folder. Choose a new one.")
    with json_files.reading(manifest):
        content = json_files.parse(manifest.read_bytes(), manifest)
        if content["preset"] != results.run.preset:
            raise InputError(
                f"{target} keeps preset {content['preset']!r}, and this run is of "
                f"{results.run.preset!r}. Choose another folder, or delete that one."
            )
        earlier = set(content["files"])
    ours, theirs = results.root / OWN_FILE, target / OWN_FILE
    is_theirs = OWN_FILE not in earlier and theirs.exists()
    if is_theirs and ours.exists() and ours.read_bytes() != theirs.read_bytes():
        raise InputError(f"{ours} would replace your {theirs}. Move its rows over, and delete it.")
    return earlier


def _write_records(results: Results, folder: Path, n_jobs: int) -> None:
    run = results.run
    public = {dataset.name for dataset in run.datasets if dataset.public}
    skipped = tuple(
        f if f.dataset in public else _discreet(f)
        for f in dict.fromkeys((*run.skipped, *results.failures, *results.study_failures))
    )
    json_files.save(replace(run, kept=True, skipped=skipped), folder / record.RUN)
    call_all([partial(_write_dataset, results, d, folder) for d in run.datasets], n_jobs)
    for own in results.study_records:
        path = record.job_folder(folder, own.dataset, own.model, own.fold) / record.RECORD
        json_files.save(own if own.dataset in public else _without_refusals(own), path)
    for path in _copied(results):
        copy = folder / path.relative_to(results.root)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)


def _discreet(failure: Failure) -> Failure:
    """An error's message may quote the data, and that for absent data names the user's folders."""
    reasons = {"failed": _NOT_KEPT, "absent": "It was not supplied."}
    return replace(failure, reason=reasons.get(failure.kind, failure.reason))


def _without_refusals(study: Record) -> Record:
    scores = (own | {"refusal": _NOT_KEPT} if own.get("refusal") else own for own in study.scores)
    return replace(study, scores=tuple(scores))


def _write_dataset(results: Results, dataset: DatasetInfo, folder: Path) -> None:
    records = tuple(own for own in results.records if own.dataset == dataset.name)
    if not records:
        return
    summaries = read_summaries(results, dataset.name)
    terms = rank_terms(additive_fits(Comparison(results), dataset, summaries))
    pairs = [term.columns for term in terms if len(term.columns) == 2][:_LEADING_PAIRS]
    for cell, summary in summaries.items():
        if own := summary.explanation:
            # A pair's cell may hold one row, and a common category may still name a person.
            shared = own.leading(pairs) if dataset.public else own.without_tables()
            summaries[cell] = replace(summary, explanation=shared)
    json_files.save(Kept(records), record.kept_records(folder, dataset.name))
    save_summaries(summaries, record.kept_summaries(folder, dataset.name))


def _copied(results: Results) -> Iterator[Path]:
    """The files that are small, and are summaries already."""
    root, run = results.root, results.run
    yield from root.glob(OWN_FILE)
    yield from root.glob(MATCHES_FILE)
    public = {dataset.name for dataset in run.datasets if dataset.public}
    for name in public:
        yield from root.glob(f"figures/{name}/{FIGURE}.*")
    for own in results.study_records:
        if own.dataset in public:
            yield from filter(Path.exists, (results.folder(own) / name for name in own.outputs))


def _move(folder: Path, target: Path, earlier: set[str]) -> None:
    new, present = _files(folder), _files(target)
    preset = record.read_run(folder).preset
    # The list comes first and names both generations, so that a stopped move can be done again.
    _write_manifest(target, preset, new | earlier)
    for name in (present & earlier) - new:
        (target / name).unlink()
    for name in new:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(folder / name, target / name)
    _write_manifest(target, preset, new)


def _files(folder: Path) -> set[str]:
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def _write_manifest(target: Path, preset: str, files: set[str]) -> None:
    content = {"format": json_files.FORMAT, "preset": preset, "files": sorted(files)}
    write_text(target / MANIFEST, json.dumps(content, indent=1) + "\n")
