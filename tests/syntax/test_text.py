from pathlib import Path

import pytest

from migrator.syntax.source import SourceError, load_source

PATH = Path("main.py")


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("encoding", "header"),
    [("utf-8", "# plain"), ("utf-8-sig", "# marked"), ("cp1252", "# -*- coding: cp1252 -*-")],
)
def test_an_edit_keeps_encoding_and_line_ends(encoding, header, newline):
    text = newline.join([header, "x = 'é€'", "café = old", "# coding: rot13", ""])
    source = load_source(PATH, text.encode(encoding))

    assert (source.text, source.newline) == (text, newline)
    assert source.encode(text.replace("old", "new")) == text.replace("old", "new").encode(encoding)
    start = text.index("old")
    assert source.place(start, start + 3)[1:] == (None, 3, 8, 3, 11)


def test_only_pythons_line_ends_count():
    source = load_source(PATH, "\fa = '\u2028'\nb".encode())
    assert source.lines(None) == ["\fa = '\u2028'", "b"]
    assert source.place(len(source.text) - 1, len(source.text)).line == 2


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("x = 1".encode("utf-16"), "UTF-16"),
        (b"# coding: klingon\n", "klingon"),
        (b"# coding: hex\n", "hex"),
        (b"\xef\xbb\xbf# coding: latin-1\n", "encoding"),
    ],
)
def test_an_undecodable_file_names_the_cause(data, cause):
    with pytest.raises(SourceError, match=cause):
        load_source(PATH, data)


@pytest.mark.parametrize("blank_lines", [0, 3])
def test_a_stray_byte_is_placed(blank_lines):
    with pytest.raises(SourceError, match="0xe9") as raised:
        load_source(PATH, b"\n" * blank_lines + b"x = 'caf\xe9'\n")
    place = raised.value.failure.place
    assert (place.line, place.column) == (blank_lines + 1, 9)


def test_an_edit_that_the_encoding_cannot_hold_is_refused():
    source = load_source(PATH, b"# coding: ascii\n")
    with pytest.raises(SourceError, match="cannot hold"):
        source.encode(source.text + "é")


def test_an_edit_that_would_respell_other_bytes_is_refused():
    source = load_source(PATH, b"# coding: cp932\nx = '\x87\x90'\n")
    assert source.encode(source.text) == source.data
    with pytest.raises(SourceError, match="other cp932 bytes"):
        source.encode(source.text + "y = 1\n")
