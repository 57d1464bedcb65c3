"""What an `Experiment` means: its problem, its recipe and its splits."""
