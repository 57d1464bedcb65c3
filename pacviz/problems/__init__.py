"""Problems: from the text of a problem file to equations that can be sampled, differentiated and typeset.

`reader.read_problem` is the way in, and gives a `problem.Problem`. `operators.py` lists what an expression may use.
"""
