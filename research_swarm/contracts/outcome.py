"""How a check ends, and what a gate shows."""

from typing import Literal, Self

from pydantic import Field, JsonValue

from research_swarm.contracts.base import Record


class Outcome(Record):
    """The end of one check on one subject. Unchecked is never passed."""

    status: Literal["passed", "failed", "not checked"]
    message: str = ""
    """For a failure, what is wrong and what to change; for "not checked", the reason."""
    subject: str = ""
    """What was checked: a file, a claim, a requirement."""
    data: dict[str, JsonValue] = Field(default_factory=dict)
    """Figures for the gate and the report."""
    check: str = ""
    """The check's name. Unless the check gives one, the engine fills in that of its function."""

    @classmethod
    def passed(cls, message: str = "", subject: str = "", **data: JsonValue) -> Self:
        return cls(status="passed", message=message, subject=subject, data=data)

    @classmethod
    def failed(cls, message: str, subject: str = "", **data: JsonValue) -> Self:
        return cls(status="failed", message=message, subject=subject, data=data)

    @classmethod
    def not_checked(cls, message: str, subject: str = "", **data: JsonValue) -> Self:
        return cls(status="not checked", message=message, subject=subject, data=data)

    def __str__(self) -> str:
        return f"{self.subject}: {self.message}" if self.subject else self.message


class Section(Record):
    """One part of what a gate shows. Everything in it is plain text."""

    title: str
    text: str = ""
    kind: Literal["text", "diff"] = "text"
    columns: list[str] = Field(default_factory=list)
    rows: list[list[str]] = Field(default_factory=list)
    images: list[str | None] = Field(default_factory=list)
    """For each row, an image under the workspace to show beside it."""
