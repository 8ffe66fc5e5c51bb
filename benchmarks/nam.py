"""A NAM training step beside a plain loop over the same feature networks. Target: 5 times faster.

Both see 1,024 rows of the same binned inputs, as `NAMClassifier` makes them.
"""

import argparse
from itertools import pairwise, product

import torch
from measuring import median_seconds, save
from torch import nn

from gambench.core.losses import SquaredError
from gambench.nn.nam import NAM
from gambench.nn.runtime import cpu_threads, resolve_device
from gambench.nn.step import Batch
from gambench.nn.training import TrainingLoop, TrainingSchedule

HIDDEN, N_ROWS = (64, 64, 32), 1024
LEVELS = {"continuous": [256] * 14, "mixed": [256, 100, 16, 8, 2] * 6}


def feature_network(dropout: float) -> nn.Module:
    layers = []
    for n_in, n_out in pairwise((1, *HIDDEN)):
        layers += [nn.Linear(n_in, n_out), nn.ReLU(), nn.Dropout(dropout)]
    return nn.Sequential(*layers, nn.Linear(HIDDEN[-1], 1, bias=False))


def measure(
    sizes: list[int], n_members: int, dropout: float, device: torch.device
) -> dict[str, float]:
    torch.manual_seed(0)
    levels = [torch.randn(size) for size in sizes]
    places = torch.stack([torch.randint(size, (N_ROWS,)) for size in sizes])
    x = torch.stack([own[at] for own, at in zip(levels, places, strict=True)]).to(device)[..., None]
    y = x[0, :, 0].sin()

    members = nn.ModuleList(
        nn.ModuleList(feature_network(dropout) for _ in sizes) for _ in range(n_members)
    ).to(device)
    optimiser = torch.optim.Adam(members.parameters(), foreach=True)

    def loop() -> None:
        optimiser.zero_grad()
        for member in members:
            scores = sum(network(own) for network, own in zip(member, x, strict=True))
            (scores[:, 0] - y).square().mean().backward()
        optimiser.step()

    network = NAM(
        len(sizes), hidden_sizes=HIDDEN, n_members=n_members, dropout=dropout, levels=levels
    ).to(device)
    data = Batch(places.float().to(device), y, torch.ones_like(y)[None])
    schedule = TrainingSchedule(
        learning_rate=1e-3, batch_size=N_ROWS, max_steps=0, patience_steps=0
    )
    trainer = TrainingLoop(network, data, SquaredError(), schedule)
    wait = torch.cuda.synchronize if device.type == "cuda" else lambda: None
    steps = {"loop": loop, "ours": lambda: trainer.advance(1)}
    return {
        name: median_seconds(lambda s=step: (s(), wait()), 0.5, 7) for name, step in steps.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    device, keys = resolve_device(args.device), ["columns", "members", "dropout"]
    with cpu_threads(args.threads):
        rows = [
            dict(zip(keys, case, strict=True)) | measure(LEVELS[case[0]], *case[1:], device)
            for case in product(LEVELS, (1, 4), (0.0, 0.1))
        ]
    table = save(f"nam_{device.type}", rows, keys)
    print(table.assign(ratio=table["loop"] / table["ours"]).round(4).to_string(index=False))


if __name__ == "__main__":
    main()
