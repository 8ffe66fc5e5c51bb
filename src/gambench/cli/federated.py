"""gambench coordinate and gambench join: a federated NAM across machines, on Flower."""

import argparse
import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from gambench.cli.table_flags import (
    add_columns_flag,
    add_table_flags,
    check_output,
    read_training_table,
)
from gambench.errors import InputError

_ADDRESS = "127.0.0.1:9092"


def add_parser(subparsers: Any) -> None:
    summary = "train a federated NAM with the hospitals that join"
    parser = subparsers.add_parser("coordinate", help=summary, description=summary)
    parser.add_argument("--sites", nargs="+", required=True, type=_name, metavar="NAME")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL")
    parser.add_argument("--site-models", type=Path, metavar="DIR", help="also write NAME.json")
    group = parser.add_argument_group("training (defaults: those of FederatedNAMClassifier)")
    group.add_argument("--method", choices=["fedavg", "scaffold", "shapes"])
    group.add_argument("--rounds", dest="n_rounds", type=int, metavar="N", help="at most so many")
    group.add_argument("--local-steps", type=int, metavar="N")
    group.add_argument("--learning-rate", type=float, metavar="RATE")
    group.add_argument("--seed", type=int, metavar="N", help="default: 0")
    group = parser.add_argument_group("columns agreed beforehand")
    repeated: dict[str, Any] = {"action": "append", "default": []}
    group.add_argument("--range", nargs=3, metavar=("COL", "LOW", "HIGH"), **repeated)
    group.add_argument("--categories", nargs="+", metavar=("COL", "VALUE"), **repeated)
    add_columns_flag(group, "--categorical", "columns whose numbers are codes")
    add_columns_flag(group, "--keep-columns", "columns to use even if they look like identifiers")
    group = _add_network_flags(parser, "--listen")
    group.add_argument("--certificate", type=Path, metavar="PEM", help="for TLS")
    group.add_argument("--private-key", type=Path, metavar="PEM", help="the certificate's key")
    group.add_argument(
        "--site-keys", nargs="+", type=Path, default=[], metavar="PUB", help="who may join"
    )
    parser.set_defaults(run=run_coordinator)

    summary = "take part in a federated NAM with a table that stays here"
    parser = subparsers.add_parser("join", help=summary, description=summary)
    parser.add_argument("--site", required=True, type=_name, metavar="NAME", help="this hospital")
    parser.add_argument("-o", "--output", type=Path, metavar="MODEL", help="keep the global model")
    group = _add_network_flags(parser, "--coordinator")
    group.add_argument(
        "--ca", type=Path, metavar="PEM", help="signed the coordinator's certificate"
    )
    group.add_argument("--key", type=Path, metavar="FILE", help="this hospital's private key")
    add_table_flags(parser, monotone=False)
    parser.set_defaults(run=run_hospital)


def _add_network_flags(parser: argparse.ArgumentParser, address: str) -> Any:
    group = parser.add_argument_group("network")
    group.add_argument(
        address, dest="address", default=_ADDRESS, metavar="HOST:PORT", help=f"default: {_ADDRESS}"
    )
    group.add_argument(
        "--timeout",
        type=int,
        default=600,
        metavar="SECONDS",
        help="how long to wait for the other side (default: 600)",
    )
    return group


def _name(text: str) -> str:
    if not re.fullmatch(r"\w[\w-]{0,63}", text):
        raise argparse.ArgumentTypeError(f"use letters, digits, - and _, not {text!r}")
    return text


def run_coordinator(args: argparse.Namespace) -> None:
    from gambench.federated.flower.address import Address
    from gambench.federated.flower.coordinate import coordinate
    from gambench.federated.flower.gateway import Gateway
    from gambench.federated.messages import Declared, FederatedSettings

    if len({name.casefold() for name in args.sites}) < len(args.sites):
        raise InputError("--sites names a site twice.")
    if args.site_keys and len(args.site_keys) != len(args.sites):
        raise InputError("--site-keys needs one public key for each of --sites.")
    address = Address.parse(args.address)
    gateway = Gateway(address, args.certificate, args.private_key, tuple(args.site_keys))
    settings = FederatedSettings.among(vars(args))
    declared = Declared(
        {name: values for name, *values in args.range},
        {name: values for name, *values in args.categories},
        args.categorical,
        args.keep_columns,
    )
    files = {}
    if args.site_models:
        args.site_models.mkdir(parents=True, exist_ok=True)
        files = {name: args.site_models / f"{name}.json" for name in args.sites}
    if args.output.resolve() in {path.resolve() for path in files.values()}:
        raise InputError(f"{args.output} would also be a site's model. Choose another name.")
    for path in (args.output, *files.values()):
        check_output(path, args.certificate, args.private_key, *args.site_keys)

    model, site_models = coordinate(gateway, args.sites, settings, declared, args.timeout)
    model.save(args.output)
    for name, path in files.items():
        site_models[name].save(path)
    print(f"Saved {model!r} to {args.output}.", file=sys.stderr)


def run_hospital(args: argparse.Namespace) -> None:
    import pandas as pd

    from gambench.core.rows import expand_counts
    from gambench.data import Dataset
    from gambench.federated.flower.address import Address
    from gambench.federated.flower.join import Connection, join

    if args.keep_columns:
        raise InputError(
            "The sites share their columns, so give --keep-columns to the coordinator."
        )
    connection = Connection(Address.parse(args.address), args.ca, args.key)
    if args.output:
        check_output(args.output, args.file, args.ca, args.key)
    table = read_training_table(args, part=True)
    rows = Dataset(table.X, table.y, table.task, {}, table.groups, table.weights)
    if table.counts is not None:
        positions, shares = expand_counts(table.counts)
        rows = replace(rows.take(positions), weights=pd.Series(shares, name=args.weight))
    model = join(connection, args.site, rows, table.min_count, args.timeout)
    if args.output:
        schema = model.schema.read_as(table.reading)
        replace(model, schema=schema).save(args.output)
    print(f"The run is complete: {model!r}.", file=sys.stderr)
