"""The font that prints users' text beyond ASCII, in the figures and in the report alike."""

from pathlib import Path


def unicode_font() -> Path:
    import matplotlib

    return Path(matplotlib.get_data_path()) / "fonts" / "ttf" / "DejaVuSans.ttf"


def missing_glyphs(text: str) -> str:
    if text.isascii():
        return ""
    from matplotlib.ft2font import FT2Font

    known = FT2Font(str(unicode_font())).get_charmap()
    return "".join(character for character in text if ord(character) not in known)
