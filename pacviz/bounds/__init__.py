"""Every bound as an object, in `registry`, and the formulas and constants behind them."""
