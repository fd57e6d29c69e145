"""Run the selected cases: progress goes to standard error, the report to standard output."""

import argparse
import sys
import time
from fnmatch import fnmatchcase

from benchmarks import measure, product, report
from benchmarks.cases import Case, load_cases


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("globs", nargs="*", default=["*"], metavar="CASE-GLOB")
    parser.add_argument("--list", action="store_true", help="list the cases without running them")
    parser.add_argument("--long", action="store_true", help="let globs match the long cases too")
    parser.add_argument("--runs", type=int, default=1, metavar="N", help="take the best of N or more runs")
    options = parser.parse_args()
    measure.min_run_count = options.runs

    cases = load_cases()
    selected_cases: dict[str, Case] = {}
    for glob in options.globs:
        matches = [name for name in cases if fnmatchcase(name, glob)]
        if not options.long and not options.list:
            matches = [name for name in matches if name == glob or not cases[name].long]
        if not matches:
            parser.error(f"no case matches {glob}; see --list and --long")
        selected_cases |= {name: cases[name] for name in matches}
    if options.list:
        print("\n".join(name + " (long)" * case.long for name, case in selected_cases.items()))
        return 0

    product.write_bytecode()
    results: list[report.Result] = []
    failures: dict[str, str] = {}
    start_time = time.monotonic()
    for name, case in selected_cases.items():
        print(f"[{time.monotonic() - start_time:4.0f} s] {name}", file=sys.stderr)
        try:
            for result in case.measure():
                results.append(result)
                print(report.format_table_line(result.format_cells()), file=sys.stderr)
        except KeyboardInterrupt:
            failures[name] = "interrupted"
            break
        except Exception as error:  # One failed case must not abort the rest of a long run.
            failures[name] = f"{type(error).__name__}: {error}"
            print(failures[name], file=sys.stderr)
    print(report.format_markdown(results, failures))
    return 1 if failures or not all(result.is_met for result in results) else 0


if __name__ == "__main__":
    sys.exit(main())
