"""Whether a problem has the equations and conditions that its derivatives call for.

It counts, and proves nothing. Where the need depends on the solution, it asks for the least that could do.

`missing.py` is the way in. `systems.py` pairs each field with an equation, and `chords.py` samples the boundary.
`coverage.py` says which conditions hold at each sampled point, and `needs.py` how many more it needs. `shortfalls.py`
gathers those by edge, and `advice.py` puts them into words.
"""
