"""Puts the engine's questions to the person at the terminal."""

from collections.abc import Callable

from rich.text import Text

from research_swarm.cli.keyboard import Keyboard
from research_swarm.cli.sections import question_panel
from research_swarm.cli.text import plain, short
from research_swarm.cli.view import View
from research_swarm.contracts import events as ev
from research_swarm.engine.questions import Reply

_KEYS: dict[str, tuple[str, dict[str, ev.Choice | None]]] = {
    "gate": ("[a]pprove, [r]evise or [q]uit for now? ", {"approve": "approve", "revise": "revise", "quit": None}),
    "bash": ("Run it? [y]es, for this [s]tage, or [n]o: ", {"yes": "yes", "stage": "stage", "no": "no"}),
    "path": ("Allow it? [y]es or [n]o: ", {"yes": "yes", "no": "no"}),
}


class Prompts:
    def __init__(self, view: View, keyboard: Keyboard) -> None:
        self._view, self._keyboard = view, keyboard

    def __call__(self, question: ev.Asked, is_open: Callable[[], bool]) -> Reply | None:
        def ask(prompt: str) -> str | None:
            self._view.print(Text(prompt, "bold"), end="")
            line = self._keyboard.read_line(is_open)
            if line is None or not self._view.echoes:
                self._view.print(Text())
            return line

        with self._view.held():
            self._keyboard.forget()
            self._view.print(question_panel(question, self._view.console))
            if question.kind == "gate":
                self._view.print(Text(plain(f"Its files are in {short(self._view.workspace)}"), "dim"))
            if question.kind == "question":
                line = ask("Your answer (none lets the Director choose): ")
                return ("text", line) if line else None
            prompt, choices = _KEYS[question.kind]
            while (line := ask(prompt)) is not None:
                word = next((word for word in choices if line.lower() in (word, word[0])), None)
                if word == "revise":
                    if feedback := ask("What should change? "):
                        return "revise", feedback
                elif word:
                    choice = choices[word]
                    return (choice, "") if choice else None
            return None
