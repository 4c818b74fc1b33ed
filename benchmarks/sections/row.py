"""One measured number with its target, and the table of them."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class Row:
    name: str
    value: float | None  # None if it could not be measured
    at_least: float | None = None
    at_most: float | None = None
    note: str = ""
    raw: dict[str, Any] = field(default_factory=dict)

    @property
    def met(self) -> bool:
        return (
            self.value is not None
            and (self.at_least is None or self.value >= self.at_least)
            and (self.at_most is None or self.value <= self.at_most)
        )

    def cells(self) -> list[str]:
        if self.value is None:
            return [self.name, "-", "", "FAILED", self.note]
        bounds = ((">=", self.at_least), ("<=", self.at_most))
        target = ", ".join(f"{sign} {bound:g}" for sign, bound in bounds if bound is not None)
        return [self.name, f"{self.value:.3g}", target, "met" if self.met else "MISSED", self.note]


def table(rows: list[Row]) -> str:
    lines = [["Measure", "Value", "Target", "", "From"], *(row.cells() for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
