"""The processor time to read a CSV file, against pandas.read_csv: python benchmarks/reading.py --help"""

import argparse
import io
import time
import timeit
from functools import partial

import numpy as np
import pandas as pd

from pacviz.problems.observations import Choices, read_content


def files(count: int) -> dict[str, tuple[bytes, dict[str, str]]]:
    """Each kind of file, with the options that pandas needs for it."""
    frame = pd.DataFrame(np.random.default_rng(0).random((count, 3)), columns=["x", "t", "u"])
    long, short = (frame.to_csv(index=False, float_format=form).encode() for form in (None, "%.6g"))
    numbered = b"".join(b"%d,%s" % line for line in enumerate(short.splitlines(keepends=True), start=-1))
    return {
        "clean, 17 digits": (long, {}),
        "clean, 6 digits": (short, {}),
        "decimal commas": (long.replace(b",", b";").replace(b".", b","), {"sep": ";", "decimal": ","}),
        "an index column": (numbered.removeprefix(b"-1"), {}),
        "a comment on top": (b"# A rod\n" + long, {"comment": "#"}),
        "Windows line ends": (long.replace(b"\n", b"\r\n"), {}),
    }


def main(count: int, repeats: int) -> None:
    print(f"| {count:,} rows | pacviz | pandas | Ratio |\n|---|---|---|---|")
    for kind, (content, options) in files(count).items():
        readers = (
            partial(read_content, "a.csv", content, Choices()),
            lambda content=content, options=options: pd.read_csv(io.BytesIO(content), **options),
        )
        # In turns, so that a busy machine slows both alike.
        times = [[timeit.timeit(read, number=1, timer=time.process_time) for read in readers] for _ in range(repeats)]
        ours, theirs = np.min(times, axis=0)
        print(f"| {kind} | {ours:.3f} s | {theirs:.3f} s | {ours / theirs:.1f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    main(arguments.rows, arguments.repeats)
