"""Finds the pipelines among the words and operators of a POSIX shell script."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

_PIPES = ("|", "|&")
_CASE_ENDS = (";;", ";&", ";;&", "esac")
_SEPARATORS = (";", "&", "\n")
_ENDS_A_COMMAND = (*_PIPES, *_SEPARATORS, *_CASE_ENDS[:-1], "&&", "||", ")", "")
_ASSIGNMENT = re.compile(r"\w+=")
_REDIRECTION = re.compile(r"\d*&?[<>]")


class Token(NamedTuple):
    text: str
    """As it is written, so a word in quotes is never a keyword."""
    start: int
    end: int


@dataclass(frozen=True)
class Simple:
    """A command that is not made of others."""

    words: list[str]
    """From its name on."""
    silenced: bool
    """Whether its errors go to /dev/null."""
    discarded: bool
    """Whether its output does."""


@dataclass(frozen=True)
class Stage:
    start: int
    end: int
    commands: list[Simple]
    """One, or all that a loop, a group or the like has in it."""


@dataclass
class Pipeline:
    stages: list[Stage] = field(default_factory=list)
    tested: bool = False
    """Whether its status chooses what runs next."""
    background: bool = False


def pipelines(tokens: Sequence[Token]) -> list[Pipeline]:
    """Return those of several stages, inner ones first. A script that cannot run has none."""
    parser = _Parser(tokens)
    try:
        parser.sequence("")
    except _UnexpectedError:
        return []
    return parser.found


class _UnexpectedError(Exception):
    pass


class _Parser:
    def __init__(self, tokens: Sequence[Token]) -> None:
        self._tokens = tokens
        self._index = 0
        self._commands: list[Simple] = []
        self.found: list[Pipeline] = []

    def sequence(self, *ends: str, tested: bool = False) -> None:
        """Read commands, up to one of these words or operators."""
        while True:
            self._skip(*_SEPARATORS)
            if self._next() in ends:
                return
            self._pipeline(tested)
            while self._next() in ("&&", "||"):
                self._take()
                self._skip("\n")
                self._pipeline(tested)

    def _pipeline(self, tested: bool) -> None:
        tested = self._skip("!") or tested
        stages = [self._stage()]
        while self._next() in _PIPES:
            self._take()
            self._skip("\n")
            stages.append(self._stage())
        if len(stages) > 1:
            tested = tested or self._next() in ("&&", "||")
            self.found.append(Pipeline(stages, tested, background=self._next() == "&"))

    def _stage(self) -> Stage:
        first, before = self._index, len(self._commands)
        self._command()
        if self._index == first:
            raise _UnexpectedError
        start, end = self._tokens[first].start, self._tokens[self._index - 1].end
        return Stage(start, end, self._commands[before:])

    def _command(self) -> None:
        if self._next() == "function" or (self._next(1), self._next(2)) == ("(", ")"):
            self._function()
        elif self._compound():
            self._simple()  # Its redirections.
        elif (command := self._simple()).words:
            self._commands.append(command)

    def _function(self) -> None:
        self._skip("function")
        self._take()
        if (self._next(), self._next(1)) == ("(", ")"):
            self._index += 2
        self._skip("\n")
        self._command()

    def _compound(self) -> bool:
        word = self._next()
        if word not in ("(", "{", "if", "while", "until", "for", "case"):
            return False
        self._take()
        if word in ("(", "{"):
            self._through(")" if word == "(" else "}")
        elif word == "if":
            self._branches()
        elif word == "case":
            self._cases()
        else:
            if word == "for":
                self._take()
                self._skip("\n")
                self._simple()  # `in` and its words, if it has them.
            self._through("do", tested=True)
            self._through("done")
        return True

    def _branches(self) -> None:
        word = "elif"
        while word == "elif":
            self._through("then", tested=True)
            word = self._through("elif", "else", "fi")
        if word == "else":
            self._through("fi")

    def _cases(self) -> None:
        self._take()
        self._skip("\n")
        self._take()  # `in`
        self._skip("\n")
        while self._next() != "esac":
            while self._take() != ")":
                pass  # Among patterns, | is no pipe.
            self.sequence(*_CASE_ENDS)
            self._skip("\n", *_CASE_ENDS[:-1])
        self._take()

    def _simple(self) -> Simple:
        words: list[str] = []
        silenced = discarded = False
        while self._next() not in _ENDS_A_COMMAND and (words or not self._at_a_closing_word()):
            word = self._take()
            if word == "(":
                self._through(")")
            elif _REDIRECTION.match(word):
                here_document = "<<" in word and not word.endswith("<<<")
                target = "" if here_document or self._next() == "(" else self._take()
                silenced = silenced or (word[0] in "2&" and target == "/dev/null")
                discarded = discarded or (word[0] in "1&>" and target == "/dev/null")
            elif words or not _ASSIGNMENT.match(word):
                words.append(word)
            while words == ["[["] and self._next() != "]]":
                self._take()
        return Simple(words, silenced, discarded)

    def _at_a_closing_word(self) -> bool:
        """One may follow the end of a compound command with no separator."""
        return self._next() in ("}", "then", "elif", "else", "fi", "do", "done", "esac")

    def _through(self, *ends: str, tested: bool = False) -> str:
        self.sequence(*ends, tested=tested)
        return self._take()

    def _next(self, ahead: int = 0) -> str:
        index = self._index + ahead
        return self._tokens[index].text if index < len(self._tokens) else ""

    def _take(self) -> str:
        if not (text := self._next()):
            raise _UnexpectedError
        self._index += 1
        return text

    def _skip(self, *texts: str) -> bool:
        first = self._index
        while self._next() in texts:
            self._index += 1
        return self._index > first
