"""gambench list: the presets, models and data sets."""

import argparse
from collections.abc import Sequence
from typing import Any

from gambench.cli.run import add_cards_flag


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("list", help="list the presets, models and data sets")
    add_cards_flag(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from gambench.benchmark.config import load_presets
    from gambench.core.cards import load_cards

    folders = args.cards or ()
    cards = load_cards(*folders)
    presets = [
        (
            name,
            preset.label + " (reduced)" * preset.reduced,
            ", ".join(preset.datasets) or "your table",
        )
        for name, preset in load_presets(*folders).items()
    ]
    by_order = sorted(cards.models.values(), key=lambda card: card.order)
    models = [(card.name, card.label, card.group) for card in by_order]
    datasets = [(card.name, card.label, card.task) for card in cards.datasets.values()]
    widths = [max(len(row[i]) for row in (*presets, *models, *datasets)) for i in (0, 1)]
    sections: dict[str, Sequence[tuple[str, str, str]]]
    sections = {"Presets": presets, "\nModels": models, "\nData sets": datasets}
    for title, rows in sections.items():
        print(title)
        for name, label, detail in rows:
            print(f"  {name:{widths[0]}}  {label:{widths[1]}}  {detail}")
