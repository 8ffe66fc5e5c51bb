"""Reading the folders of version 0.1, where studies, federation and search had their own files."""

from pathlib import Path

from gambench.benchmark.json_files import Plain, parse


def upgrade_run(run: Plain) -> Plain:
    if "studies" not in run:
        return run
    arms = [
        arm | {"experiment": arm["study"], "name": f"_{arm['study']}-{arm['method']}"}
        for arm in run["studies"]
    ]
    # An arm used to be skipped along with its model's cells.
    skipped = [
        cell | {"model": arm["name"], "key": arm["key"]}
        for arm in arms
        for cell in run["skipped"]
        if (cell["dataset"], cell["model"]) == (arm["dataset"], arm["model"])
    ]
    designs: Plain = {arm["experiment"]: {} for arm in arms}
    if federation := run["federation"]:
        designs["federation"] = federation
        folds = {dataset["name"]: dataset["folds"] for dataset in run["datasets"]}
        shared = {"experiment": "federation", "name": "_federation", "model": "federated_nam"}
        for dataset, key in federation["keys"].items():
            arms.append(shared | {"dataset": dataset, "key": key, "folds": folds[dataset]})
    return run | {"designs": designs, "arms": arms, "skipped": run["skipped"] + skipped}


def old_record(root: Path, folder: Path) -> Path | None:
    """The file that stands for the record of the job in `folder`, if there is one."""
    dataset, name, fold = folder.parts[-3:]
    paths = [folder / "study.json", folder / "trial.json"]
    if name.startswith("_search-"):
        model, _, number = name.removeprefix("_search-").rpartition("-")
        paths = [root / "search" / dataset / model / fold / f"trial{number}.json"]
    return next((path for path in paths if path.exists()), None)


def upgrade_record(path: Path) -> Plain:
    """Those fields of a `Record` that the file has."""
    old = parse(path.read_bytes(), path)
    upgrade = {"study": _study, "trial": _federation}.get(path.stem, _search_trial)
    return old | {"fit_seconds": old["seconds"]} | upgrade(old)


def _study(old: Plain) -> Plain:
    for score in old["scores"]:
        score["labelled_rows"] = score["rows"]["train"] + score["rows"]["validation"]
        score["fine_tuning_rate"] = score["tried"][0][0] if score["tried"] else None
    return {"outputs": ["shapes.json"] if "n_subnets" in old["design"] else []}


def _federation(old: Plain) -> Plain:
    spec, outputs = old["spec"], []
    for fit in old["fits"]:
        fit["metrics"] = {f"{part}_auc": auc for part, auc in fit.pop("auc").items()}
        stems = [fit["method"]] if fit["importances"] else []
        if fit["method"] == "alone":
            stems = [f"site{site}" for site in range(fit["n_sites"])]
        outputs += [f"{fit['n_sites']}-{fit['partition']}/{stem}.json.gz" for stem in stems]
    return {
        "key": spec["key"],
        "seed": spec["seed"],
        "design": {name: spec[name] for name in ("sites", "column", "nam")},
        "scores": old["fits"],
        "outputs": outputs if spec["fold"] == 0 else [],
    }


def _search_trial(old: Plain) -> Plain:
    scores = [{"refusal": old["reason"]}] if old["reason"] else []
    return {"metrics": {}, "validation_metrics": old["metrics"], "scores": scores}
