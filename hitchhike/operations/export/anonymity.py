"""Replacing what identifies people and machines, the same way wherever it stands."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import pairwise
from typing import Any, get_args

from hitchhike.model.engines import ENGINES
from hitchhike.model.metrics import Better
from hitchhike.model.plan import Expectation, Kernel, Plan, Plot
from hitchhike.model.trial import Record
from hitchhike.privacy import identifiers, spellings
from hitchhike.privacy.spellings import Edit
from hitchhike.results import rows
from hitchhike.results.rundir import Run

_IDENTITY = {"hostnames": "host", "users": "user", "addresses": "address", "serials": "serial"}
_MODELS = ("cpu", "model", "firmware", "distribution", "system")
# A run that lacked one of these words could not be read.
_FORMAT = {
    *(field.name for kind in (Plan, Plot, Expectation, Kernel, Record) for field in fields(kind)),
    *rows.METRICS,
    *ENGINES,
    *("format", "hitchhike", "started", "hosts", "shards", "ok", "failed", "skipped", "imported"),
    *("scale", "figures", "left_out", "paper", "lab", "quick", "drives", "tools", "kernel"),
    *get_args(Better),
}
# A user may be called max, and a host fio. Replacing every such word would change the results,
# and give the name away.
_VOCABULARY = """
    min max fio reads graph btree rocksdb command device directory filesystem none size threads
    runtime ramp groups batch stock rw ro bs depth merge randread randwrite randrw readwrite trim
    ext4 xfs tmpfs params matrix baseline exclude include version run build setup cleanup timeout
    root localhost ubuntu debian linux user admin nvme dev home test runner bench node server client
    vm data shared work tmp true false null lookups serve
"""
_WORDS = set(re.findall(r"[a-z0-9]+", " ".join([*_FORMAT, _VOCABULARY]).lower())) | _FORMAT
_FLAVORS = "generic|lowlatency|aws|azure|gcp|oracle|cloud|amd64|arm64|rt|microsoft|standard|wsl2"
_CONSTANTS = rf"(?-i:\bCONFIG_\w+)|\b\d+\.\d[\d.+-]*(?:-(?:{_FLAVORS})\b)+"
# Where an ordinary word is a name all the same: for certain, and unless all of that must stay.
_PLACES = {
    "user": (
        r"(?:/home/|/users/|~|\b(?:user(?:name)?|logname|owner|login)\"?[=:] ?\"?|id=\d+\()WORD",
        r"(?<![\w.-])WORD@[a-z]",
    ),
    "host": (
        r"(?:hosts/|\bhost(?:name)?(?:\"?[=:] ?\"?| )|--limit[= ]|\bssh )WORD",
        r"(?:\w@|^Linux (?=\S+ \d))WORD",
    ),
    "serial": (r"(?:\bserial\w*\W{1,4}|\bnvme-\S+_)WORD",),
}
_NAMING_KEYS = ("serial", "user", "hostname")
_REACH = 80
"""How far from a name a phrase that has it may begin or end."""
_LONG = 5
"""A name of this length is replaced inside other words too."""


@dataclass(frozen=True)
class _Name:
    kind: str
    stand_in: str


class Scrubber:
    """Learns names and what must stay. Then it replaces each name with one such as `host-01`."""

    def __init__(self) -> None:
        self._names: dict[str, _Name] = {}
        self._shaped: dict[str, str] = {}
        self._counts: Counter[str] = Counter()
        self._hosts: dict[str, str] = {}
        self._columns: set[str] = set()
        self._models: set[str] = set()
        self._values: set[tuple[str, str]] = set()
        self._facts: set[str] = set()
        self._scrubbed: dict[str, str] = {}

    # Learning, all of which comes before the first replacement

    def host(self, name: str) -> str:
        """Return the stand-in of an inventory's host. Unlike other names, these have a case."""
        if name not in self._hosts:
            self.learn("host", [name])
            usual = self._names.get(name.strip().lower())
            free = usual and usual.stand_in not in self._hosts.values()
            self._hosts[name] = usual.stand_in if usual and free else self._next("host")
        return self._hosts[name]

    def learn(self, kind: str, names: Iterable[object]) -> None:
        for name in (str(name).strip().lower() for name in names if name):
            if name and name not in self._names:
                self._names[name] = _Name(kind, self._next(kind))
                first, _, domain = name.partition(".")
                if kind == "host" and first and domain and not first.isdigit():
                    self._names.setdefault(first, self._names[name])
                    self.learn("domain", [domain] if "." in domain else [])

    def demand(self, texts: Iterable[str]) -> None:
        """Learn text that must go wherever it stands, however ordinary it is."""
        for text in sorted({text.strip().lower() for text in texts} - {""}):
            known = self._names.get(text)
            self._names[text] = _Name("name", known.stand_in if known else self._next("name"))

    def learn_run(self, run: Run) -> None:
        """Learn the names that a run recorded, and its columns, parameters and models."""
        for host in run.hosts:
            self._learn_provenance(run.provenance(host))
        self._columns.update(rows.metric_names(run), run.plan.collect, *run.plan.cells)
        for cell in run.plan.cells:
            self._values.update(pair for pair in cell.items() if isinstance(pair[1], str))
        named = (pair[1] for pair in self._values if identifiers.is_address_parameter(*pair))
        self.learn("address", sorted(named))

    def _learn_provenance(self, provenance: dict[str, Any]) -> None:
        for key, kind in _IDENTITY.items():
            self.learn(kind, provenance.get("identity", {}).get(key, ()))
        self._facts.update(provenance)
        for found in _objects(provenance):
            self._models.update(str(found[key]) for key in _MODELS if found.get(key))
            if "serial" in found:
                self._facts.update(found)
                self.learn("serial", [found["serial"]])
                for key in ("id", "identity"):
                    name = str(found.get(key) or "").removeprefix("/dev/disk/by-id/")
                    self.learn("drive", [] if name.startswith("/") else [name])

    # Replacing

    def text(self, text: str) -> str:
        return spellings.replace(text, self._edits)

    def data(self, value: Any) -> Any:
        """Scrub one of a run's own JSON files."""
        if isinstance(value, dict):
            return {
                key if key in self._facts else self.data(key): self._member(key, inner)
                for key, inner in value.items()
            }
        if isinstance(value, list):
            return [self.data(inner) for inner in value]
        if not isinstance(value, str) or value in _FORMAT:
            return value
        if value not in self._scrubbed:  # Each record of a journal repeats most of the last.
            self._scrubbed[value] = self.text(value)
        return self._scrubbed[value]

    def _member(self, key: str, value: Any) -> Any:
        name = self._names.get(str(value).lower()) if key in _NAMING_KEYS else None
        return name.stand_in if name else self.data(value)

    def output(self, text: str) -> str:
        """Scrub what a program printed. A line may be the answer of `whoami` or `hostname`."""

        def answer(line: re.Match[str]) -> str:
            word = line[0].lower()
            known = word in self._names and word not in self._as_given and not word.isdigit()
            return self._names[word].stand_in if known else line[0]

        return re.sub(r"(?m)^\w+$", answer, self.text(text))

    def telling_columns(self) -> list[str]:
        """Return the columns that stay, though they have a name in them."""
        own = (column for column in self._columns - _WORDS if self.text(column) == column)
        return sorted(
            c for c in own if any(p.search(c) for p, _, yields in self._searches if yields)
        )

    def _edits(self, text: str) -> Iterator[Edit]:
        def is_kept(start: int, end: int) -> bool:
            around = self._kept.finditer(text, max(0, start - _REACH), end + _REACH)
            return any(match.start() <= start and end <= match.end() for match in around)

        for pattern, name, yields in self._searches:
            for match in pattern.finditer(text):
                if not (yields and is_kept(*match.span())):
                    yield Edit(*match.span("it"), name.stand_in)
        for kind, start, end in identifiers.find(text):
            if not is_kept(start, end):
                yield Edit(start, end, self._for_shape(kind, text[start:end].lower()))

    def _for_shape(self, kind: str, found: str) -> str:
        if kind in ("author", "build"):
            return "anonymous" if kind == "author" else ""
        if found in self._names:
            return self._names[found].stand_in
        if found not in self._shaped:
            self._shaped[found] = self._next(kind)
        return self._shaped[found]

    def _next(self, kind: str) -> str:
        self._counts[kind] += 1
        return f"{kind}-{self._counts[kind]:02}"

    @cached_property
    def _searches(self) -> list[tuple[re.Pattern[str], _Name, bool]]:
        """How to find each name, and whether it gives way to what must stay."""
        found = []
        for word, name in self._names.items():
            it = f"(?P<it>{_spelt(word, name.kind)})"
            places = [
                place.replace("WORD", rf"{it}(?![\w-])") for place in _PLACES.get(name.kind, ())
            ]
            if name.kind == "name":
                shapes = {it: False}
            elif self._is_ordinary(word):
                shapes = dict.fromkeys(places, True) | dict.fromkeys(places[:1], False)
            elif name.kind in ("user", "host") and word.isalnum():
                shapes = {_bounded(it, word): True, places[0]: False}
            else:
                shapes = {_bounded(it, word): False}
            found += [(re.compile(s, re.I | re.M), name, yields) for s, yields in shapes.items()]
        return found

    def _is_ordinary(self, word: str) -> bool:
        figure = word.isdigit() and len(word) < 8
        return figure or len(word) < 2 or word in _WORDS or word in self._as_given

    @cached_property
    def _as_given(self) -> set[str]:
        """The columns, and the values that name a model: a host may be called after either."""
        models = set(re.findall(r"\w+", " ".join(self._models).lower()))
        values = {value.lower() for _, value in self._values} & models
        return values | {column.lower() for column in self._columns}

    @cached_property
    def _kept(self) -> re.Pattern[str]:
        """What stays even if a host or a user is called like a part of it."""
        phrases = self._columns | self._models | _WORDS
        for words in map(str.split, self._models):
            phrases.update(map(" ".join, pairwise(words)))
        for _, value in self._values:
            version = re.fullmatch(r"[\d.]+", value) and value not in self._names
            word = re.fullmatch(r"[a-z][a-z0-9]*(@[\w-]+|@[\d.]+)?", value, re.IGNORECASE)
            parts = set(value.lower().split("@")) & self._names.keys()
            if version or (word and all(map(self._is_ordinary, parts))):
                phrases.add(value)
        longest_first = map(re.escape, sorted(filter(None, phrases), key=len, reverse=True))
        return re.compile(rf"{_CONSTANTS}|(?<![^\W_])(?:{'|'.join(longest_first)})(?![^\W_])", re.I)


def _spelt(word: str, kind: str) -> str:
    """Return a pattern for a name, in the forms that case and accents give it."""
    parted = unicodedata.normalize("NFD", word)
    bare = "".join(letter for letter in parted if not unicodedata.combining(letter))
    forms = {word, parted, unicodedata.normalize("NFC", word), bare, word.casefold()}
    if kind == "serial" and len(word) >= _LONG:
        forms.add(word.upper().encode().hex())  # As the kernel has it in a drive's wwid.
    # URLs, file names and udev have other signs for a space, and a line may be broken at one.
    spaced = (r"[\s+_-]+".join(map(re.escape, form.split())) for form in sorted(forms) if form)
    return "|".join(sorted(spaced, key=len, reverse=True))


def _bounded(pattern: str, word: str) -> str:
    """A short name counts only as a word, and none as a part of a longer number."""
    if len(word) < _LONG:
        return rf"(?<![^\W_]){pattern}(?![^\W_])"
    number = word.replace(".", "").isdigit()
    return rf"(?<!\d)(?<!\d\.){pattern}(?!\.?\d)" if number else pattern


def _objects(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for inner in value:
            yield from _objects(inner)
