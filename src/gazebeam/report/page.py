"""Self-contained HTML pages, in which all text stays text."""

import base64
import io
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from pathlib import Path

from matplotlib.figure import Figure

from gazebeam.files.output import replacing

_DPI = 110
_POLICY = "default-src 'none'; img-src data:; media-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1d1d1f; background: white; max-width: 68rem; margin: 2rem auto;
       padding: 0 1rem; overflow-wrap: anywhere }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #ccc }
.table { overflow-x: auto }
table { border-collapse: collapse; margin: 1rem 0; font-variant-numeric: tabular-nums; white-space: nowrap }
caption { text-align: left; font-weight: 600 }
th, td { padding: .2rem .8rem; text-align: right; border-bottom: 1px solid #e4e4e4 }
th:first-child, td:first-child { text-align: left; padding-left: 0 }
.text td { text-align: left; white-space: normal }
[role=alert] { background: #fde3e0; border-left: .4rem solid #c01c28; padding: .8rem; font-weight: 600 }
img { max-width: 100% }
figure { margin: 1.5rem 0 }
figcaption { color: #555 }
.sounds { display: flex; flex-wrap: wrap; gap: .5rem 1.5rem }
.sounds figure { margin: 0 }
"""


class Page:
    def __init__(self, title: str) -> None:
        self._title = title
        self._parts = [_tag("h1", title)]

    def heading(self, text: str, level: int = 2) -> None:
        self._parts.append(_tag(f"h{level}", text))

    def paragraph(self, text: str) -> None:
        self._parts.append(_tag("p", text))

    def alert(self, text: str) -> None:
        self._parts.append(f'<p role="alert">{escape(text)}</p>')

    def table(self, caption: str, header: Sequence[str], rows: Iterable[Sequence[str]], *, text: bool = False) -> None:
        """Of numbers, or with `text` of words."""
        lines = [[_tag("th", cell) for cell in header], *([_tag("td", cell) for cell in row] for row in rows)]
        body = _tag("caption", caption) + "".join(f"<tr>{''.join(line)}</tr>" for line in lines)
        self._parts.append(f'<div class="table{" text" * text}"><table>{body}</table></div>')

    def figure(self, figure: Figure, caption: str) -> bytes:
        """Returns the picture as PNG."""
        with io.BytesIO() as buffer:
            figure.savefig(buffer, format="png", dpi=_DPI)
            picture = buffer.getvalue()
        image = f'<img alt="{escape(caption)}" src="{_embedded(picture, "image/png")}">'
        self._parts.append(f"<figure>{image}{_tag('figcaption', caption)}</figure>")
        return picture

    def sounds(self, sounds: Mapping[str, bytes]) -> None:
        sources = ((_tag("figcaption", name), _embedded(sound, "audio/mpeg")) for name, sound in sounds.items())
        players = (f'<figure>{name}<audio controls src="{source}"></audio></figure>' for name, source in sources)
        self._parts.append(f'<div class="sounds">{"".join(players)}</div>')

    def write(self, path: Path) -> None:
        head = (
            '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
            f"{_tag('title', self._title)}<style>{_STYLE}</style>"
        )
        with replacing(path) as draft:
            draft.write_text("\n".join([head, *self._parts, "</html>"]), encoding="utf-8", errors="replace")


def literal(text: str) -> str:
    """A user's text for matplotlib, which would read dollar signs as mathematics and hide a leading underscore."""
    return ("\u200b" if text.startswith("_") else "") + text.replace("$", r"\$")


def _tag(name: str, text: str) -> str:
    return f"<{name}>{escape(text)}</{name}>"


def _embedded(data: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"
