"""A run's records and `Settings` in, a flat frozen `Certificate` out. No I/O."""
