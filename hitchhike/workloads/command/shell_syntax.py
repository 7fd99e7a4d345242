"""Finds the {placeholders} in a POSIX shell script, and how the shell would read each place."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from enum import Enum, auto

from hitchhike.workloads.command.pipelines import Rewriter
from hitchhike.workloads.command.shell_grammar import Token

_BRACES = re.compile(r"\{\{(?P<literal>[A-Za-z_]\w*)\}\}|\{(?P<name>[A-Za-z_]\w*)\}")
# These braces are the shell's in any quotes, as the text may be meant for another shell.
_VARIABLE = re.compile(r"\$\{\w+\}")
_PATTERN_EXPANSION = re.compile(r"\$\{\w+[#%]")
_HERE_DOCUMENT = re.compile(r"""\d?<<(?!<)(-?)[ \t]*((?:'[^']*'|"[^"]*"|\\.|[^\s;&|<>()'"\\])+)""")
_BACKQUOTED = re.compile(r"`((?:\\.|[^`\\])*)`", re.DOTALL)
_REDIRECTION = re.compile(r"<<<|&>>?|\d?(?:[<>]&|>[>|]|<>|[<>])")
_OPERATOR = re.compile(r"&&|\|[|&]|;;&?|;&|[\n;&|()]")
_BLANKS = " \t"
_SEPARATORS = "\n;&|()"
_BEFORE_A_COMMAND = {"!", "{", "do", "elif", "else", "if", "then", "until", "while"}


class Context(Enum):
    BARE = auto()
    SINGLE_QUOTES = auto()
    DOUBLE_QUOTES = auto()
    """Also a here-document."""
    ARITHMETIC = auto()
    VERBATIM = auto()
    """Where the shell expands nothing: a quoted here-document, or the word that ends one."""


@dataclass(frozen=True)
class Placeholder:
    name: str
    context: Context
    after_backslash: bool = False
    """Whether a backslash that stands for itself comes right before it."""
    deferred: Context | None = None
    """In the action of a `trap`, how the shell reads the place when that action runs."""


Piece = str | Placeholder


def split(script: str, rewriter: Rewriter | None = None) -> list[Piece]:
    """Return a script as text and placeholders, with its pipelines as a `rewriter` has them.

    {{name}} becomes the text {name}.
    """
    scanner = _Scanner(script, rewriter)
    scanner.program()
    pieces: list[Piece] = []
    for index, piece in enumerate(scanner.pieces):
        pieces += [*reversed(scanner.before.get(index, [])), piece, *scanner.after.get(index, [])]
    return pieces


@dataclass
class _Word:
    """What is left of a word once the shell has removed its quotes."""

    text: str = ""
    placeholders: list[int] = field(default_factory=list)
    """Their indexes among the pieces."""


class _Scanner:
    """Each method reads one construct, from its opening to its end or to that of the script."""

    def __init__(self, script: str, rewriter: Rewriter | None) -> None:
        self._script = script
        self._rewriter = rewriter
        self._position = 0
        self._documents: list[re.Match[str]] = []
        """The here-documents that begin after the next newline."""
        self.pieces: list[Piece] = []
        self.before: dict[int, list[str]] = defaultdict(list)
        self.after: dict[int, list[str]] = defaultdict(list)
        """What the rewriter puts around a piece, by its index and from the inside out."""

    def program(self, *, in_parentheses: bool = False) -> None:
        """Read the whole script, or a command substitution."""
        tokens: list[Token] = []
        self._commands(tokens, in_parentheses=in_parentheses)
        if self._rewriter:
            own = tokens[:-1] if in_parentheses else tokens
            for start, opening, end, closing in self._rewriter.insertions(own):
                self.before[start].append(opening)
                self.after[end].append(closing)

    def _commands(self, tokens: list[Token], *, in_parentheses: bool) -> None:
        def keep() -> None:
            text = self._script[position : self._position]
            tokens.append(Token(text, start, len(self.pieces) - 1))

        open_cases = 0
        words: list[str] = []  # Those of the command so far.
        while character := self._next():
            position, start = self._position, len(self.pieces)
            if character == "#":
                self._copy(len(self._script[self._position :].partition("\n")[0]))
            elif document := _HERE_DOCUMENT.match(self._script, self._position):
                self._documents.append(document)
                self._verbatim(document.end())
                keep()
            elif redirection := _REDIRECTION.match(self._script, self._position):
                self._copy(len(redirection[0]))
                keep()
            elif self._at("\\\n"):
                self._copy(2)
            elif character in _BLANKS:
                self._copy()
            elif operator := _OPERATOR.match(self._script, self._position):
                self._copy(len(operator[0]))
                keep()
                words = []
                if character == "\n":
                    self._here_documents()
                elif character == "(":
                    self._commands(tokens, in_parentheses=True)
                elif character == ")" and in_parentheses and not open_cases:
                    return
            else:
                word = self._word()
                keep()
                if words in (["trap"], ["trap", "--"]):
                    self._defer(word)
                if not words and word.text == "case":
                    open_cases += 1
                elif not words and word.text == "esac":
                    open_cases = max(0, open_cases - 1)
                if words or word.text not in _BEFORE_A_COMMAND:
                    words.append(word.text)

    def _word(self) -> _Word:
        word = _Word()
        while self._next() and self._next() not in _BLANKS + _SEPARATORS + "<>":
            self._unquoted(word)
        return word

    def _defer(self, action: _Word) -> None:
        """The shell reads a trap's action twice, and the second reading must not split a value."""
        later = [piece for piece in split(action.text) if isinstance(piece, Placeholder)]
        contexts = {piece.name: piece.context for piece in later}
        for index in action.placeholders:
            now = self.pieces[index]
            assert isinstance(now, Placeholder)
            deferred = contexts.get(f"_{index}", Context.BARE)
            self.pieces[index] = Placeholder(now.name, now.context, now.after_backslash, deferred)

    def _unquoted(self, word: _Word) -> None:
        if self._at("'"):
            self._single_quotes(word)
        elif self._at('"'):
            self._double_quotes(word)
        elif self._at("\\"):
            self._copy()
            word.text += self._copy()
        elif not self._expansion(quoted=False) and not self._braces(Context.BARE, word):
            word.text += self._copy()

    def _single_quotes(self, word: _Word) -> None:
        self._copy()
        while self._next() and not self._at("'"):
            if not self._braces(Context.SINGLE_QUOTES, word):
                word.text += self._copy()
        self._copy()

    def _double_quotes(self, word: _Word) -> None:
        self._copy()
        while self._next() and not self._at('"'):
            self._quoted(Context.DOUBLE_QUOTES, word)
        self._copy()

    def _quoted(self, context: Context, word: _Word) -> None:
        if self._at("\\"):
            self._copy()
            if self._next() in '$`"\\\n':
                word.text += self._copy()
            else:
                word.text += "\\"
                self._braces(context, word, after_backslash=True)
        elif not self._expansion(quoted=True) and not self._braces(context, word):
            word.text += self._copy()

    def _expansion(self, *, quoted: bool) -> bool:
        """Read an expansion, if one begins here."""
        if self._at("$(("):
            self._arithmetic()
        elif self._at("$("):
            self._copy(2)
            self.program(in_parentheses=True)
        elif self._at("$$"):
            self._copy(2)
        elif self._at("${") and not self._at("${{"):
            self._parameter(quoted)
        elif found := _BACKQUOTED.match(self._script, self._position):
            self._backquotes(found, quoted)
        else:
            return False
        return True

    def _arithmetic(self) -> None:
        self._copy(3)
        depth = 2
        while self._next() and depth:
            depth += {"(": 1, ")": -1}.get(self._next(), 0)
            self._quoted(Context.ARITHMETIC, _Word())

    def _parameter(self, quoted: bool) -> None:
        # Between double quotes, only a pattern knows single ones.
        has_quotes = not quoted or _PATTERN_EXPANSION.match(self._script, self._position)
        self._copy(2)
        while self._next() and not self._at("}"):
            if has_quotes or self._at('"'):
                self._unquoted(_Word())
            else:
                self._quoted(Context.DOUBLE_QUOTES, _Word())
        self._copy()

    def _backquotes(self, found: re.Match[str], quoted: bool) -> None:
        """With a placeholder or a pipe they become $(...), which has no escapes of its own."""
        escaped = r'\\([$`\\"])' if quoted else r"\\([$`\\])"
        if _BRACES.search(found[1]) or "|" in found[1]:
            inner = split(re.sub(escaped, r"\1", found[1]), self._rewriter)
            self.pieces += ["$( ", *inner, "\n)"]
            self._position = found.end()
        else:
            self._copy(len(found[0]))

    def _here_documents(self) -> None:
        documents, self._documents = self._documents, []
        for document in documents:
            tabs, word = r"\t*" if document[1] else "", document[2]
            delimiter = re.sub(r"""\\(.)|['"]""", r"\1", word)
            expands = delimiter == word
            line = r"(?:\\[\s\S]|[^\\\n])*\n" if expands else r".*\n"
            ending = re.compile(rf"((?:{line})*?){tabs}{re.escape(delimiter)}$", re.MULTILINE)
            found = ending.match(self._script, self._position)
            body_end, end = (found.end(1), found.end()) if found else [len(self._script)] * 2
            while expands and self._position < body_end:
                self._quoted(Context.DOUBLE_QUOTES, _Word())
            self._verbatim(end)
            self._copy()

    def _verbatim(self, end: int) -> None:
        while self._position < end:
            if not self._braces(Context.VERBATIM, _Word()):
                self._copy()

    def _braces(self, context: Context, word: _Word, *, after_backslash: bool = False) -> bool:
        """Read a placeholder, or what only looks like one, if that begins here."""
        if variable := _VARIABLE.match(self._script, self._position):
            word.text += self._copy(len(variable[0]))
            return True
        if not (found := _BRACES.match(self._script, self._position)):
            return False
        if found["literal"]:
            self.pieces.append(found[0][1:-1])
        else:
            word.text += f"{{_{len(self.pieces)}}}"
            word.placeholders.append(len(self.pieces))
            self.pieces.append(Placeholder(found["name"].lower(), context, after_backslash))
        self._position = found.end()
        return True

    def _next(self) -> str:
        return self._script[self._position : self._position + 1]

    def _at(self, text: str) -> bool:
        return self._script.startswith(text, self._position)

    def _copy(self, length: int = 1) -> str:
        text = self._script[self._position : self._position + length]
        self.pieces.append(text)
        self._position += len(text)
        return text
