"""The processor time to read CSV files of growing size, beside pandas.read_csv: python benchmarks/reading.py"""

import io
import time
import timeit
from functools import partial

import numpy as np
import pandas as pd

from pacviz.problems.observations import Choices, read_content


def seconds(read: partial) -> float:
    return min(timeit.repeat(read, number=1, repeat=3, timer=time.process_time))


if __name__ == "__main__":
    print("| Rows | pacviz | pandas |\n|---|---|---|")
    for count in (2_000, 20_000, 200_000, 2_000_000):
        frame = pd.DataFrame(np.random.default_rng(0).random((count, 3)), columns=["x", "t", "u"])
        content = frame.to_csv(index=False).encode()
        ours = seconds(partial(read_content, "a.csv", content, Choices()))
        theirs = seconds(partial(lambda content: pd.read_csv(io.BytesIO(content)), content))
        print(f"| {count:,} | {ours:.3f} s | {theirs:.3f} s |", flush=True)
