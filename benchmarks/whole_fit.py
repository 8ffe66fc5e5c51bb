"""Whole fits of the paper's algorithm on Bikeshare, beside the authors' estimator.

Both train their default NODE-GA2M for the same steps, annealing over the first half. Every fit
starts with an empty compiler cache, so compiling is counted in full. The last row is our default
schedule, which would take the authors' code hours.
"""

import argparse
import os
import warnings
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import tables
from measuring import in_new_process, save, seconds
from sklearn.metrics import root_mean_squared_error


def fit(contender: str, steps: int | None, data_dir: Path | None, threads: int) -> dict[str, Any]:
    warnings.simplefilter("ignore")
    train, test = tables.first_fold("bikeshare", data_dir)
    schedule = {"max_steps": steps, "anneal_steps": steps // 2} if steps else {}
    # The authors' estimator writes checkpoints to the working directory.
    with TemporaryDirectory() as folder, chdir(folder):
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = os.environ["TMPDIR"] = folder
        if contender == "authors":
            import torch
            from nodegam.sklearn import NodeGAMRegressor as Theirs

            torch.set_num_threads(threads)
            model = Theirs(train.X.shape[1], device="cpu", verbose=0, **schedule)
        else:
            from gambench import NodeGAMRegressor

            compile = True if contender == "compiled" else "auto"
            model = NodeGAMRegressor(
                compile=compile,
                device="cpu",
                n_jobs=threads,
                random_state=0,
                **schedule,
            )
        taken = seconds(lambda: model.fit(train.X.astype(float), train.y.astype(float)))
        rmse = root_mean_squared_error(test.y, model.predict(test.X.astype(float)))
    return {
        "contender": contender,
        "steps": steps or model.n_steps_,
        "seconds": taken,
        "rmse": rmse,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=300)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--data-dir", type=Path)
    args = parser.parse_args()
    runs = [(name, args.steps) for name in ("authors", "default", "compiled")] + [("full", None)]
    rows = [in_new_process(fit, *run, args.data_dir, args.threads) for run in runs]
    print(save("whole_fit", rows, ["contender"]).round(1).to_string(index=False))


if __name__ == "__main__":
    main()
