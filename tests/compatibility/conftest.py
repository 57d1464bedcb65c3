import pytest

from pacviz.bounds.evidence import Evidence


@pytest.fixture
def separate_caps(monkeypatch):
    """Formats 1 and 2 gave each loss its own cap. With that put back, every stored figure must come out again.

    Certificates need no such help, since they keep the caps that they were issued with.
    """
    monkeypatch.setattr(Evidence, "separate_caps", property(lambda _: True, lambda *_: None))
