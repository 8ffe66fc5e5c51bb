"""The `gambench` command. Its modules import heavy libraries only once they run."""

import argparse
import atexit
import gc
import os
import sys
import warnings
from collections.abc import Sequence

from gambench.cli import compare, federated, fit, keep, listing, predict, report, run
from gambench.core.memory import spare_address_space
from gambench.errors import ColumnWarning, InputError


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="gambench", description="Fit interpretable additive models, and compare them."
    )
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)
    for command in (run, report, keep, listing, fit, predict, compare, federated):
        command.add_parser(subparsers)
    args, rest = parser.parse_known_args(argv)
    if rest and "rest" not in args:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    args.rest = rest
    spare_address_space()
    # The commands list what they drop in their own words.
    warnings.simplefilter("ignore", ColumnWarning)
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    # Python would search every imported object for garbage as it exits.
    atexit.register(gc.freeze)
    try:
        status = args.run(args) or 0
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes once more at exit, which must not find the closed pipe again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (InputError, OSError) as error:
        print(f"gambench: {error}", file=sys.stderr)
        return 1
    except MemoryError as error:
        print(f"gambench: Out of memory. {error}".strip(), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return status
