"""What ships with the package: benchmarks, their trained runs, lessons, and the figures of the paper's tables."""

from pathlib import Path

FOLDER = Path(__file__).parent
