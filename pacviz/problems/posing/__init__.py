"""Whether a problem has the equations and conditions that its derivatives call for.

It counts, and proves nothing. Where the need depends on the solution, it asks for the least that could do.
"""
