"""Shell scripts with {placeholders}. Values go in as variables, so the shell never parses them."""

import re
import shlex
from collections.abc import Mapping

from hitchhike.workloads.command import pipelines, shell_syntax
from hitchhike.workloads.command.shell_syntax import Context, Placeholder

# The shell reads a leading zero as octal, and counts in 64 bits.
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,18}|0[xX][0-9a-fA-F]{1,16})")


class Template:
    def __init__(self, text: str) -> None:
        pieces = shell_syntax.split(text, pipelines.Rewriter(text))
        self._contexts: dict[str, set[Context | None]] = {}
        for piece in pieces:
            if isinstance(piece, Placeholder):
                self._contexts.setdefault(piece.name, set()).update((piece.context, piece.deferred))
        self.names = list(self._contexts)
        body = "".join(p if isinstance(p, str) else self._reference(p) for p in pieces)
        self._text = pipelines.prelude(body) + body
        self.has_pipeline = self._text != body

    def check_place(self, name: str) -> None:
        """Raise ValueError for a placeholder that stands where the shell expands nothing."""
        if Context.VERBATIM in self._contexts[name]:
            raise ValueError(
                f"{{{name}}} can have no value in a quoted here-document, or in a delimiter\n"
                f"Write <<EOT without quotes, or {{{{{name}}}}} to pass the braces on."
            )

    def check_value(self, name: str, value: object) -> None:
        """Raise ValueError for a value that would not arrive unchanged."""
        word = as_word(value)
        if "\0" in word:
            raise ValueError(f"{{{name}}} has a NUL byte\nNo shell can pass that on.")
        is_integer = _INTEGER.fullmatch(word) and abs(int(word, 0)) < 1 << 63
        if Context.ARITHMETIC in self._contexts[name] and not is_integer:
            raise ValueError(
                f"{{{name}}} is used in arithmetic, and '{word}' is not a whole number there\n"
                "Write it in digits, with no unit and no leading zero."
            )

    def script(self, values: Mapping[str, object]) -> str:
        """Return the script in which each placeholder has its value, as one unchanged word."""
        settings = (
            f"readonly {self._variable(name)}={shlex.quote(as_word(values[name]))}; "
            for name in self.names
        )
        return "".join([*settings, self._text])

    def _variable(self, name: str) -> str:
        return f"_hitchhike_{self.names.index(name) + 1}"

    def _reference(self, placeholder: Placeholder) -> str:
        expansion = f"${{{self._variable(placeholder.name)}}}"
        if placeholder.deferred:
            text = _as_text(_expanding(expansion, placeholder.deferred), placeholder.context)
        else:
            text = _expanding(expansion, placeholder.context)
        return f"\\{text}" if placeholder.after_backslash else text


def _expanding(expansion: str, context: Context) -> str:
    """Return what gives an expansion's value in that context, neither split nor globbed."""
    if context is Context.BARE:
        return f'"{expansion}"'
    return f"'\"{expansion}\"'" if context is Context.SINGLE_QUOTES else expansion


def _as_text(text: str, context: Context) -> str:
    """Return what gives that very text in that context."""
    closing = {Context.SINGLE_QUOTES: "'", Context.DOUBLE_QUOTES: '"'}.get(context, "")
    return f"{closing}{shlex.quote(text)}{closing}"


def as_word(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
