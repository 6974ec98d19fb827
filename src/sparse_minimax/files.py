"""Reading and writing result files, the same way everywhere."""

import hashlib
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

Paths = dict[str, Path]
Settings = dict[str, Any]

_TEXT_COLUMNS = ("experiment", "estimator", "rival", "probe", "label", "title", "section")


def checksum(path: Path) -> str | None:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else None


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def write_json(path: Path, content: Any, indent: int | None = None) -> None:
    text = json.dumps(content, allow_nan=False, indent=indent, default=lambda array: array.tolist())
    path.write_text(text + "\n", encoding="utf-8")


def read_table(path: Path) -> "pd.DataFrame":
    """Names stay text, also when they read like `NA` or `1e3`."""
    import pandas as pd

    text = dict.fromkeys(_TEXT_COLUMNS, str)
    return pd.read_csv(path, dtype=text, keep_default_na=False, na_values=[""])


def write_table(path: Path, table: "pd.DataFrame") -> None:
    table.to_csv(path, index=False, float_format="%.6g", lineterminator="\n")
