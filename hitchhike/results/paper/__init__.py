"""A reproduction of the paper: a verdict on each claim, and the figures, from its runs alone."""

from hitchhike.results.paper.report import blocks, figure, overview, section, title
from hitchhike.results.paper.reproduction import Reproduction, chosen_or_sample, read
from hitchhike.results.paper.verdicts import Verdict, judge

__all__ = [
    "Reproduction",
    "Verdict",
    "blocks",
    "chosen_or_sample",
    "figure",
    "judge",
    "overview",
    "read",
    "section",
    "title",
]
