"""What ships with the package: benchmarks, their trained runs, lessons and published figures."""

from pathlib import Path

FOLDER = Path(__file__).parent
