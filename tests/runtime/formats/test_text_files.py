"""Text in each encoding that the docs promise."""

import pytest

from animgraph.runtime.formats.text_files import read_text

WESTERN = ["größe", "vitesse_é", "Ångström", "ñ", "Œil", "é", "ÀÉÎ", "€", "°"]
OTHERS = ["歩く", "速度", "скорость", "걷기", "e\u0301"]


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
@pytest.mark.parametrize("rows", [2, 900])
def test_a_name_is_read_as_it_was_written(encoding, rows, tmp_path):
    for name in WESTERN if encoding == "cp1252" else WESTERN + OTHERS:
        text = f"frame;{name}\n" + "".join(f"{row};{row / 4}\n" for row in range(rows))
        (tmp_path / "p.csv").write_bytes(text.replace("\n", "\r\n").encode(encoding))
        assert read_text(tmp_path / "p.csv") == text
