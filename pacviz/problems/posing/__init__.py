"""Whether a problem has the equations and conditions that its derivatives call for.

It counts, and proves nothing. Where the need depends on the solution, it asks for the least that could do.

`missing.py` is the way in. `systems.py` pairs each field with an equation, and `chords.py` samples the boundary.
`needs.py` says how many conditions each sampled point needs, and `coverage.py` how many it has. `shortfalls.py`
compares the two, and `advice.py` puts the difference into words.
"""
