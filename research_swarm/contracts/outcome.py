"""How a check ends, and what a gate shows."""

from typing import Any, Literal, Self

from pydantic import Field, JsonValue, ValidationInfo, model_validator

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


Purpose = Literal["content", "summary", "files", "unchecked", "failed", "merge", "revision"]
_FORMAT_1_PURPOSES = {"Closing words": "summary", "Files": "files", "Not checked": "unchecked",
                      "Failed checks": "failed", "Merging": "merge"}  # fmt: skip


class Section(Record):
    """One part of what a gate shows. Nothing in it is ever read as HTML or as a terminal's codes."""

    title: str
    purpose: Purpose = "content"
    """What views place and style it by. `summary` is the agents' closing words; `unchecked` and `failed` list
    outcomes, each after "- "; `merge` says that approving merges a change into the user's repository;
    `revision` is the user's feedback, or what has changed since the stage's last round."""
    text: str = ""
    kind: Literal["text", "markdown", "diff", "figures"] = "text"
    """In `figures`, each row starts with the caption of its image."""
    columns: list[str] = Field(default_factory=list)
    rows: list[list[str]] = Field(default_factory=list)
    images: list[str | None] = Field(default_factory=list)
    """For each row, an image under the workspace to show beside it."""
    quote_column: str = ""
    """The column, if any, whose cells are words quoted from a paper."""
    data: dict[str, JsonValue] = Field(default_factory=dict)
    """What identifies the thing shown, for the stage that acts on the approval. Views do not show it."""

    @property
    def is_markdown(self) -> bool:
        """Whether the text is a document. Read as one, a list of files or a traceback would be garbled."""
        return self.kind == "markdown" or (self.kind == "text" and (self.text[:1] == "#" or self.purpose == "summary"))

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, fields: Any, info: ValidationInfo) -> Any:
        """A gate that was stored in format 1 tells its sections apart only by their titles."""
        if info.mode == "python" or "purpose" in fields:
            return fields
        quotes = "Quote" if "Quote" in fields.get("columns", ()) else ""
        return {**fields, "purpose": _FORMAT_1_PURPOSES.get(fields.get("title"), "content"), "quote_column": quotes}
