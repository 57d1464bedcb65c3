from hypothesis import given
from hypothesis import strategies as st

from pacviz.common import formatting


@given(st.floats(1e-200, 1e200))
def test_bounds_are_shown_rounded_upward(value):
    assert value <= float(formatting.bound(value, "plain")) <= value * 1.0101
