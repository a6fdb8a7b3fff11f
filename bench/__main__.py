"""Run the benchmarks: python -m bench [GROUP ...] [--write].

A group is a module in bench/cases with a function `cases`, and perhaps `summary`, which turns the
rows of its cases into a last row. A group that compares no contenders has `rows` instead. With
--write, its table replaces the one between its markers in docs/.
"""

import argparse
import importlib
import os
import pkgutil
import re
from pathlib import Path

# Idle BLAS threads spin, and would take cores from every contender.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

from bench import data, harness
from pycongeal._options import thread_count

HERE = Path(__file__).parent
PAGES = sorted(HERE.parent.glob("docs/**/*.md"))


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def table(group: str, thread_counts: list[int], only: str) -> str:
    lines = []

    def emit(*cells: str) -> None:
        lines.append(f"| {' | '.join(cells)} |")
        print(lines[-1], flush=True)

    module, measured = importlib.import_module(f"bench.cases.{group}"), {}
    if hasattr(module, "rows"):
        for cells in module.rows(only):
            emit(*cells)
        return "\n".join(lines)
    timings = [f"ms, {n} thread{'s' * (n > 1)} (ratio)" for n in thread_counts]
    emit("Case", "Method", "Quality", *timings, "Peak MB")
    emit("---", "---", "---", *["---:"] * (len(timings) + 1))
    for case in module.cases():
        if only not in case.name:
            continue
        try:
            rows = measured[case.name] = harness.measure(case, thread_counts)
        except data.MissingDataError as error:
            emit(case.name, f"skipped: {error}")
            continue
        for row in rows:
            first = row is rows[0]
            spent = [
                figure(ms) + ("" if first else f" ({ms / ours:.1f}x)")
                for ms, ours in zip(row.milliseconds, rows[0].milliseconds, strict=True)
            ]
            emit(case.name * first, row.contender, row.quality, *spent, f"{row.megabytes:.0f}")
    if hasattr(module, "summary") and (cells := module.summary(measured)):
        emit(*cells)
    return "\n".join(lines)


def main() -> None:
    groups = [module.name for module in pkgutil.iter_modules([HERE / "cases"])]
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(groups))
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--write", action="store_true", help="update the tables in docs/")
    choice.add_argument("--only", default="", help="run the cases with this in their name")
    arguments = parser.parse_args()
    for group in arguments.groups or groups:
        text = table(group, sorted({1, thread_count(None)}), arguments.only)
        if arguments.write:
            start, end = f"<!-- {group} -->", f"<!-- /{group} -->"
            (page,) = (page for page in PAGES if start in page.read_text())
            before, after = re.split(f"{start}.*{end}", page.read_text(), flags=re.DOTALL)
            page.write_text(f"{before}{start}\n{text}\n{end}{after}")


if __name__ == "__main__":
    main()
