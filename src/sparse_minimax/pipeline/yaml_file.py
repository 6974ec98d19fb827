"""Reading a config file."""

from pathlib import Path
from typing import Any

import yaml

from sparse_minimax.files import Settings
from sparse_minimax.pipeline.refusal import Refusal


class _Loader(yaml.CSafeLoader):
    """YAML keeps the last of two equal keys, which would silently drop a user's setting."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        keys = [key.value for key, _ in node.value]
        for position, (key, _) in enumerate(node.value):
            if key.value in keys[:position]:
                problem = f"the key {key.value} appears twice"
                raise yaml.constructor.ConstructorError(None, None, problem, key.start_mark)
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> Settings:
    try:
        content = yaml.load(path.read_text(encoding="utf-8-sig"), _Loader)
    except UnicodeDecodeError:
        raise Refusal(f"{path}: save it as UTF-8") from None
    except (OSError, yaml.YAMLError) as error:
        raise Refusal(f"{path}: {error}") from None
    if not isinstance(content, dict):
        raise Refusal(f"{path}: a config holds lines of the form `key: value`")
    return content
