import pytest

from pacviz.common.errors import InputError
from pacviz.common.files import decode

ROWS = "".join(f"{k / 7:.4f},{k},-1.25\n" for k in range(400))
FORMS = ["x,t,{}\n0.25,0.5,1.5\n", "x,t,{}\n" + ROWS, 'title = "{}"\n', '{{"title": "{}"}}']
WORDS = ["u (°C)", "é", "Größe", "температура", "sin(π*x)", "θ", "−3", "κ²", "u\u00a0= 0", "温度"]
SAVED = [
    *((words, each) for words in WORDS for each in ("utf-8", "utf-8-sig", "utf-16")),
    *(("u (°C)", each) for each in ("utf-16-le", "utf-16-be", "cp1252")),
    ("x (µm)", "cp1252"),
    ("температура", "cp1251"),
]


@pytest.mark.parametrize(("words", "encoding"), SAVED)
def test_text_comes_back_as_it_was_written(words, encoding):
    texts = [form.format(words) for form in FORMS]
    assert [decode(text.encode(encoding)) for text in texts] == texts


def test_utf_8_is_read_however_late_its_first_letter_comes():
    text = ROWS * 100 + "−1\n"
    assert decode(text.encode()) == text


def test_line_ends_become_unix():
    assert decode(b"a\r\nb\rc\n") == "a\nb\nc\n"
    assert decode(b"") == ""


def test_bytes_that_are_not_text_are_refused():
    with pytest.raises(InputError, match="Save it as UTF-8"):
        decode(bytes(range(255)))
