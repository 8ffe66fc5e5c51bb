"""Time and memory of one training step, beside the authors' package (`nodegam` 0.3.0).

Targets: 30 times faster in the geometric mean and never under 10, in a quarter of the memory;
10 times on a GPU. Needs only torch, pandas, `nodegam` and `qhoptim`.
"""

import argparse
import warnings
from collections.abc import Callable
from statistics import geometric_mean
from typing import Any, NamedTuple

import torch
from measuring import in_new_process, median_seconds, peak_mb, save, seconds

from gambench.core.losses import SquaredError
from gambench.nn import node
from gambench.nn.runtime import cpu_threads, resolve_device
from gambench.nn.step import Batch
from gambench.nn.training import TrainingLoop, TrainingSchedule


class Case(NamedTuple):
    kind: str
    n_features: int
    shape: node.Architecture
    attention_dim: int = 0
    batch_size: int = 2048


def _shape(*values: Any) -> node.Architecture:
    return node.Architecture(**dict(zip(node.Architecture.__annotations__, values, strict=True)))


# The package's default, then winners of the paper's search (`resources/best_hparams` in
# github.com/zzzace2000/nodegam at c831e89), in the order of `Architecture`'s fields.
CASES = {
    "default_gam": Case("gam", 12, node.Architecture()),
    "default_ga2m": Case("ga2m", 12, node.Architecture()),
    "bikeshare_gam": Case("gam", 12, _shape(2, 250, 2, 1, 0.5, 0.2, "linear", 0.3, 1e-7)),
    "adult_gam": Case("gam", 14, _shape(3, 666, 4, 1, 0.5, 0.1, "linear", 0.0, 0.0)),
    "churn_gam": Case("gam", 20, _shape(3, 166, 4, 2, 0.5, 0.1, "linear", 0.0, 1e-5), 8),
    "bikeshare_ga2m": Case("ga2m", 12, _shape(4, 125, 6, 1, 0.5, 0.0, "linear", 0.3, 0.0)),
    "churn_ga2m": Case("ga2m", 20, _shape(3, 333, 2, 2, 0.5, 0.0, "mean", 0.0, 0.0), 32),
    "wine_node": Case("node", 11, _shape(2, 500, 4, 1, 1.0, 0.0, "mean", 0.0, 0.0)),
    "compas_node": Case("node", 6, _shape(5, 100, 2, 1, 0.2, 0.0, "mean", 0.0, 0.0)),
}
# While annealing, the first step is timed: selectors are densest then, which is our worst case.
PHASES = {"annealing": 0, "after": 10**9}
ANNEAL_STEPS = 10**6
Stepper = Callable[[int], None]


def ours(case: Case, x: torch.Tensor, y: torch.Tensor, compiled: bool) -> Stepper:
    network: node.TreeStack
    if case.kind == "node":
        network = node.NODE(case.n_features, 1, case.shape)
    else:
        network = node.NodeGAM(
            case.n_features,
            1,
            case.shape,
            pairs=case.kind == "ga2m",
            attention_dim=case.attention_dim,
        )
    network.to(x.device).start(x[:256])
    schedule = TrainingSchedule(
        learning_rate=0.01,
        batch_size=len(x),
        max_steps=0,
        patience_steps=0,
        warmup_steps=500,
        anneal_steps=ANNEAL_STEPS,
    )
    data = Batch(x.T.contiguous(), y, torch.ones_like(y)[None])
    trainer = TrainingLoop(
        network, data, SquaredError(), schedule, compiled=compiled, graphed=compiled and x.is_cuda
    )

    def step(number: int) -> None:
        trainer.steps = number
        trainer.advance(1)

    return step


def authors(case: Case, x: torch.Tensor, y: torch.Tensor) -> Stepper:
    from nodegam import arch, nn_utils
    from qhoptim.pyt import QHAdam

    shape, choice = case.shape, nn_utils.EM15Temp(steps=ANNEAL_STEPS)
    block = arch.GAMAttBlock if case.attention_dim else arch.GAMBlock
    network = (arch.ODSTBlock if case.kind == "node" else block)(
        in_features=case.n_features,
        num_trees=shape.n_trees,
        num_layers=shape.n_layers,
        depth=shape.depth,
        addi_tree_dim=shape.extra_outputs,
        colsample_bytree=shape.column_fraction,
        output_dropout=shape.output_dropout,
        add_last_linear=shape.head == "linear",
        last_dropout=shape.head_dropout,
        l2_lambda=shape.l2_lambda,
        choice_function=nn_utils.entmax15 if case.kind == "node" else choice,
        ga2m=int(case.kind == "ga2m"),
        selectors_detach=False,
        **({"dim_att": case.attention_dim} if case.attention_dim else {}),
    ).to(x.device)
    with torch.no_grad():
        network(x[:256])
    trained = [p for p in network.parameters() if p.requires_grad]
    optimiser = QHAdam(trained, lr=2e-5, nus=(0.7, 1.0), betas=(0.95, 0.998))

    def step(number: int) -> None:
        choice.temp_step_callback(number)
        optimiser.zero_grad()
        scores, penalty = network(x, return_outputs_penalty=True)
        ((scores - y).square().mean() + penalty).backward()
        optimiser.step()

    return step


def measure(name: str, contender: str, device: str, threads: int) -> dict[str, float]:
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    torch.set_num_threads(threads)
    if contender == "authors":
        import nodegam.arch  # noqa: F401
    elif contender == "compiled":
        # The compiler imports most of itself on first use.
        torch.compile(lambda one: one + 1)(torch.ones(1))
    case, on_gpu = CASES[name], device != "cpu"
    x = torch.randn(case.batch_size, case.n_features, device=device)
    y = x[:, 0].sin() + x[:, 1] * x[:, 2]
    imports = peak_mb()

    def run(step: Stepper) -> dict[str, float]:
        def finished(number: int) -> None:
            step(number)
            if on_gpu:
                torch.cuda.synchronize()

        found = {"first_step": seconds(lambda: finished(0))}
        for phase, number in PHASES.items():
            if case.kind != "node" or not number:
                for _ in range(5 if on_gpu else 0):
                    finished(number)
                found[phase] = median_seconds(lambda n=number: finished(n), fewest=2)
        mb = torch.cuda.max_memory_allocated() / 2**20 if on_gpu else peak_mb() - imports
        return found | {"mb": mb}

    if contender == "authors":
        return run(authors(case, x, y))
    with cpu_threads(threads):
        return run(ours(case, x, y, contender == "compiled"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), metavar="CASE")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    device = resolve_device(args.device)
    for name in args.cases:
        rows = [
            {"case": name, "contender": contender, "threads": args.threads}
            | in_new_process(measure, name, contender, str(device), args.threads)
            for contender in ("authors", "uncompiled", "compiled")
        ]
        table = save(f"step_{device.type}", rows, ["case", "contender"])
    by = {who: part.set_index("case")[[*PHASES, "mb"]] for who, part in table.groupby("contender")}
    for contender in ("uncompiled", "compiled"):
        ratios = by["authors"] / by[contender]
        speed = ratios[list(PHASES)].stack().dropna()
        print(f"\nThe authors' cost over ours, {contender}:\n{ratios.round(1)}")
        print(f"Time: geometric mean {geometric_mean(speed):.1f}, least {speed.min():.1f}")


if __name__ == "__main__":
    main()
