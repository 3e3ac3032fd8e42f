"""The command line."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from common import cli, gates, plots
from common.problems import Notice
from rundiff import analysis, arms, listing, metric, plot, readings, report


def parser() -> cli.Parser:
    found = cli.Parser(
        "runs_diff.py",
        "Did this change to training help? Compares two arms of runs across their seeds.",
        "Exit codes: 0 report made, 2 bad call or input. With --gate: 0 passed, 1 failed, "
        "3 the data cannot decide.",
    )
    add = found.add_argument
    add("a", metavar="A", help="the baseline: a run, a folder of runs or logs, or a quoted glob")
    add("b", metavar="B", nargs="?", help="the changed arm, likewise (optional with --list)")
    add(
        "--metric",
        metavar="NAME",
        help="default: loss, else an obvious validation or training loss",
    )
    add("--goal", choices=("min", "max"), help="which way is better; default: from the name")
    add("--stat", choices=readings.STATS, help="default: last10, or final for a running total")
    add("--unpaired", action="store_true", help="do not pair runs that share a seed")
    add(
        "--margin", type=cli.margin, metavar="X", help="the largest difference that does not matter"
    )
    add(
        "--ignore",
        nargs="+",
        action="extend",
        default=[],
        metavar="KEY",
        help="config keys to skip",
    )
    add("--plot", type=Path, metavar="FILE", help="draw the curves and seeds (.png, .svg or .pdf)")
    add("--gate", choices=("better", "no-worse"), help="for CI: set the exit code by B's result")
    add("--list", action="store_true", help="show the runs, seeds, sources and metrics found")
    add("--all", action="store_true", help="cut no list short")
    add("--json", action="store_true", help="print the whole result as JSON")
    return found


def _parse(argv: list[str]) -> argparse.Namespace:
    known = parser()
    arguments, extra = known.parse_known_intermixed_args(argv)
    if extra:
        is_flag = extra[0].startswith("-")
        tip = "" if is_flag else ". Give two arms, and quote a glob so that the shell leaves it"
        known.error(f"unexpected argument {extra[0]}{tip}")
    if not arguments.a or (not arguments.b and not arguments.list):
        known.error("give two arms, A and B")
    if arguments.gate == "no-worse" and arguments.margin is None:
        known.error("--gate no-worse needs --margin X, the largest loss that you would accept")
    if arguments.gate and arguments.list:
        known.error("--list compares nothing, so it cannot be used with --gate")
    if arguments.plot:
        plots.check_path(arguments.plot)
    return arguments


@np.errstate(all="ignore")  # A diverged run's values overflow; the report says so in words.
def main(argv: list[str]) -> int:
    arguments = _parse(argv)
    notices: list[Notice] = []
    names = [name for name in (arguments.a, arguments.b) if name]
    both = arms.gather(names, metric.Needed(arguments.metric), arguments.ignore, notices)
    if arguments.list:
        found = listing.survey(both, notices)
        if arguments.json:
            cli.print_json(arms.SKILL, found)
        else:
            print(listing.render(found, everything=arguments.all))
        return 0
    fields = analysis.Options.__dataclass_fields__
    options = analysis.Options(**{name: getattr(arguments, name) for name in fields})
    result = analysis.analyse(both, options, notices)
    if arguments.plot and result.metric is None:
        skipped = Notice("no_plot", f"{arguments.plot} was not drawn, as there are no metrics.")
        result = replace(result, warnings=[*result.warnings, skipped])
    elif arguments.plot:
        plot.draw(result, arguments.plot)
    if arguments.json:
        cli.print_json(arms.SKILL, result)
    else:
        print(report.render(result, everything=arguments.all))
    return gates.EXIT_CODES[result.gate.outcome] if result.gate else 0
