"""Tables as a terminal shows them."""

from collections.abc import Collection, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from hitchhike.model.text import shown
from hitchhike.results import labels, tables


def print_table(
    headings: Sequence[str], lines: Sequence[Sequence[str]], left: Collection[str]
) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for heading in headings:
        table.add_column(shown(heading), justify="left" if heading in left else "right")
    for line in lines:
        table.add_row(*map(shown, line))
    # Wider than any table: rich would make one fit by cutting digits off.
    Console(width=1_000_000, markup=False, highlight=False, emoji=False).print(table)


def print_tables(*some: tables.Table, remarks: Sequence[str] = ()) -> None:
    """Print tables, and then the notes of them all."""
    for number, table in enumerate(table for table in some if table.lines):
        if number:
            print()
        print_table(table.headings, table.lines, table.left)
    notes = [*(note for table in some for note in table.notes), *remarks]
    if any(table.emulated for table in some):
        notes.append(labels.EMULATED)
    if notes:
        print("", *map(shown, dict.fromkeys(notes)), sep="\n")
