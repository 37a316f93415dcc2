"""RL Zoo's YAML files. Their Python tags are read as data, and nothing that they name is run."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.files import read_bytes
from jdrl_gui.runs.settings import LARGEST_CONFIG

_PYTHON = "tag:yaml.org,2002:python/"
_LONGEST_VALUE = 100_000


class _Object(NamedTuple):
    """Stands for whatever a tag would have built."""

    tag: str


class _Loader(yaml.SafeLoader):
    def python(self, tag: str, node: Any) -> Any:
        if tag == "tuple":
            return self.construct_sequence(node, deep=True)
        if tag == "object/apply:collections.OrderedDict":
            return dict(*self.construct_sequence(node, deep=True))
        return _Object(tag)


_Loader.add_multi_constructor(_PYTHON, _Loader.python)


class YamlFile:
    """A table of settings, which is empty if there is no such file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            found = yaml.load(read_bytes(path, LARGEST_CONFIG), _Loader) if path.exists() else None
        except (yaml.YAMLError, TypeError, ValueError, RecursionError) as error:
            cause = " ".join(str(error).replace('in "<byte string>", ', "at ").split())
            raise JdrlError(f"Cannot read {path} as YAML: {cause:.300}") from None
        if not isinstance(found, dict | None):
            raise self._refusal("it", found, "a mapping of settings")
        self.values: dict[Any, Any] = found or {}

    def get(self, key: str | None, *kinds: type, classes: bool = False) -> Any:
        """A setting as plain data, or None if it is not there. With no `key`, the whole table.

        With `classes`, a class that a tag names is given by its name.
        """
        value, left = self.values if key is None else self.values.get(key), _LONGEST_VALUE
        what = f"its {key}" if key else "it"

        def plain(part: Any) -> Any:
            nonlocal left  # as aliases can make a short file hold billions of items
            if (left := left - 1) < 0:
                raise RecursionError
            if isinstance(part, _Object):
                if classes and part.tag.startswith("name:"):
                    return part.tag.removeprefix("name:")
                raise self._refusal(what, part, "plain data")
            if isinstance(part, dict):
                return {plain(name): plain(each) for name, each in part.items()}
            return list(map(plain, part)) if isinstance(part, list) else part

        try:
            value = json.loads(json.dumps(plain(value)))
        except (RecursionError, TypeError, ValueError):
            raise self._refusal(
                what, None, "a small structure of numbers, strings, lists or mappings"
            ) from None
        if value is not None and kinds and not isinstance(value, kinds):
            raise self._refusal(what, value, "of the form that RL Zoo writes")
        return value

    def _refusal(self, what: str, found: object, wanted: str) -> JdrlError:
        if isinstance(found, _Object):
            return JdrlError(
                f"Cannot read {self.path}: {what} holds the tag !!python/{found.tag:.200}, and "
                "jdrl runs no code from a file. Write the value as plain YAML."
            )
        return JdrlError(f"Cannot read {self.path}: {what} is not {wanted}.")
