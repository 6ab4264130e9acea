"""One `key=value` argument, read with Hydra's override grammar."""

import difflib
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Self, Union, get_args, get_origin

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, Quote, QuotedString
from hydra.core.override_parser.types import Override as HydraOverride
from hydra.errors import HydraException

from morlrun.errors import UserError

MAX_JOBS = 100_000

_QUOTES = ("'", '"')
_SWEEP_FUNCTION = re.compile(r"(range|sort|shuffle|glob|interval|tag)\(.*\)")
_TUPLE = re.compile(r"(?:(?<=:)|(?<=: ))\((?:[^()]|\([^()]*\))*\)")
# A quotation mark opens a string only where a value starts.
_TOKEN = re.compile(r"""(?<![^,(\[{: ])(['"])(?:\\.|(?!\1).)*\1|.""", re.DOTALL)


@dataclass(frozen=True)
class Override:
    key: str
    text: str
    may_sweep: bool
    instead_of_several: str = "add -m to sweep over them"

    @classmethod
    def parse(cls, argument: str, may_sweep: bool) -> Self:
        key, equals, text = argument.partition("=")
        if key.startswith("~"):
            raise UserError(f"'{argument}': a setting cannot be deleted; give it another value")
        if not equals or not key.lstrip("+"):
            raise UserError(f"'{argument}' is not a setting; write key=value, or see --help")
        if not text:
            raise UserError(f"'{argument}' has no value; write {key}=VALUE, with no spaces")
        return cls(key.lstrip("+"), text, may_sweep)

    def single(self) -> Self:
        """For a command that never sweeps."""
        return replace(self, may_sweep=False, instead_of_several="give this command one")

    def __str__(self) -> str:
        return f"{self.key}={self.text}"

    def values(self, annotation: Any = Any) -> list[Any]:
        """The value, or a sweep's values, for a setting of this type."""
        members = _members(annotation)
        lists = [member for member in members if get_origin(member) in (list, tuple)]
        is_text = all(
            _is_text(get_args(m)[0] if m in lists and get_args(m) else m) for m in members
        )
        if is_text and not _SWEEP_FUNCTION.fullmatch(self.text):
            return [self._as_typed(part, bool(lists)) for part in self._parts(bool(lists))]
        parsed = self._parsed()
        if not parsed.is_sweep_override():
            return [_value(parsed)]
        self._require_sweep()
        if not parsed.is_discrete_sweep() or isinstance(parsed.value(), Glob):
            raise UserError(f"{self}: list the values with commas, or use range(start,stop,step)")
        swept = islice(parsed.sweep_string_iterator(), MAX_JOBS + 1)
        texts = list(swept)
        if not 0 < len(texts) <= MAX_JOBS:
            raise UserError(f"{self}: a sweep needs from 1 to {MAX_JOBS:,} values")
        # Parsing takes a millisecond, and a range may have thousands of values.
        return [int(text) if text.isdecimal() else _value(_parse(text)) for text in texts]

    def _parts(self, takes_lists: bool) -> list[str]:
        """The values of a sweep over text. A single path or name may hold commas."""
        if os.path.exists(os.path.expanduser(self.text)):  # noqa: PTH110, PTH111
            return [self.text]
        if choice := re.fullmatch(r"choice\((.+)\)", self.text):
            self._require_sweep()
            return [part.strip() for part in _split(choice[1])]
        if not (self.may_sweep or takes_lists or self.text[0] in _QUOTES):
            return [self.text]
        if len(parts := _split(self.text)) > 1:
            self._require_sweep()
        return parts

    def _as_typed(self, text: str, takes_lists: bool) -> Any:
        """Hydra would reject `my (1).csv`, and turn `007` into 7."""
        if text.startswith(_QUOTES):
            return _value(replace(self, text=text)._parsed())
        if takes_lists and (listed := re.fullmatch(r"\[(.*)\]", text)):
            items = _split(listed[1]) if listed[1].strip() else []
            return [self._as_typed(item.strip(), False) for item in items]
        return None if text == "null" else text

    def options(self, available: list[str]) -> list[str]:
        """The chosen options of a group, `glob(...)` included."""
        parsed = self._parsed()
        if isinstance(parsed.value(), Glob):
            self._require_sweep()
            chosen = parsed.value().filter(available)
        else:
            chosen = [str(value) for value in self.values()]
        for option in chosen or [self.text]:
            if option not in available:
                raise UserError(
                    f"there is no {self.key} '{option}'{suggestion(option, available)}; "
                    f"choose from: {', '.join(available)}"
                )
        return list(chosen)

    def _parsed(self) -> Any:
        try:
            return _parse(self.text)
        except HydraException as error:
            raise UserError(
                f"cannot read the value in {self}; write a list as [1,2], a mapping as "
                "{key:1}, and other text in quotes"
            ) from error

    def _require_sweep(self) -> None:
        if not self.may_sweep:
            raise UserError(
                f"{self} has several values; {self.instead_of_several}, or write a list as "
                f"{self.key}=[...]"
            )


def quoted(text: str) -> str:
    """Text as an override value that is taken literally."""
    return QuotedString(text, Quote.single).with_quotes()


def suggestion(name: str, known: Iterable[str]) -> str:
    nearest = difflib.get_close_matches(name.lower(), sorted(set(known)))
    return f" (did you mean {' or '.join(nearest)}?)" if nearest else ""


def _split(text: str) -> list[str]:
    """At the commas that lie outside quotes, brackets and interpolations."""
    parts, depth = [""], 0
    for token in (match[0] for match in _TOKEN.finditer(text)):
        depth = max(0, depth + (token in "([{") - (token in ")]}"))
        if token == "," and not depth:
            parts.append("")
        else:
            parts[-1] += token
    return text.split(",") if depth else parts  # A bracket that never closes is only text.


@cache
def _parse(text: str) -> HydraOverride:
    """Letters beyond ASCII and a mapping's tuples, which Hydra's grammar lacks, pass as codes."""

    def code(character: re.Match[str]) -> str:
        return f"_U{ord(character[0]):06x}_"

    coded = _TUPLE.sub(lambda found: re.sub("[(), ]", code, found[0]), text)
    coded = re.sub(r"[^\x00-\x7f]", code, coded)
    parsed: HydraOverride = OverridesParser.create().parse_override(f"key={coded}")
    return parsed


def _value(parsed: HydraOverride) -> Any:
    def decoded(value: Any) -> Any:
        if isinstance(value, dict):
            return {decoded(key): decoded(each) for key, each in value.items()}
        if isinstance(value, list):
            return [decoded(each) for each in value]
        if isinstance(value, str):
            return re.sub(r"_U([0-9a-f]{6})_", lambda code: chr(int(code[1], 16)), value)
        return value

    return decoded(parsed.value())


def _members(annotation: Any) -> list[Any]:
    """The types that a setting takes, beside None."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _members(arguments[0])
    if origin in (Union, UnionType):
        return [member for each in arguments if each is not NoneType for member in _members(each)]
    return [annotation]


def _is_text(annotation: Any) -> bool:
    return all(
        all(isinstance(choice, str) for choice in get_args(member))
        if get_origin(member) is Literal
        else member in (str, Path)
        for member in _members(annotation)
    )
