import pytest

from pacviz.common.errors import InputError
from pacviz.common.files import decode

ROWS = "".join(f"{k / 7:.4f},{k},-1.25\n" for k in range(400))
FORMS = {
    "short table": "x,t,{}\n0.25,0.5,1.5\n",
    "long table": "x,t,{}\n" + ROWS,
    "toml": 'title = "{}"\n',
    "commented toml": '# The heat equation, as measured in the second of the two long experiments.\ntitle = "{}"\n',
    "json": '{{"title": "{}"}}',
}
WESTERN = ["u (°C)", "x (µm)", "é", "température", "Größe", "u à 20°", "señal (Å)", "u (m²/s)"]
RUSSIAN = ["температура", "Нагрев стержня"]
SAVED = [
    *((words, "cp1252") for words in WESTERN),
    *((words, "cp1251") for words in RUSSIAN),
    *((words, each) for words in [*WESTERN, *RUSSIAN, "sin(π*x)", "温度"] for each in ("utf-8", "utf-8-sig", "utf-16")),
    *(("u (°C)", each) for each in ("utf-16-le", "utf-16-be")),
]


@pytest.mark.parametrize(("words", "encoding"), SAVED)
def test_text_comes_back_as_it_was_written(words, encoding):
    texts = {name: form.format(words) for name, form in FORMS.items()}
    assert {name: decode(text.encode(encoding)) for name, text in texts.items()} == texts


def test_a_mention_of_an_encoding_is_not_obeyed():
    text = "# encoding: cp1252\nx,t,température\n" + ROWS
    assert decode(text.encode()) == text


@pytest.mark.parametrize("text", ["x,t,θ\n0.25,0.5,1.5\n", "x,0,0.125,1\n−3,1.5,-2.25,3\n0.5,4,5e-7,1234.5\n"])
def test_utf_8_is_read_however_short(text):
    assert decode(text.encode()) == text


def test_line_ends_become_unix():
    assert decode(b"a\r\nb\rc\n\x1a") == "a\nb\nc\n"
    assert decode(b"") == ""


def test_bytes_that_are_not_text_are_refused():
    with pytest.raises(InputError, match="Save it as UTF-8"):
        decode(bytes(range(255)))
