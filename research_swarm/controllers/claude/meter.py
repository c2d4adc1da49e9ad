"""Books what the CLI has spent, request by request, so that a crash forgets at most the requests in flight.

The CLI keeps a running total for each model but none for an agent. A reply names its input tokens, and by those
each rise of the total is matched to the agent that caused it.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from research_swarm.contracts import events as ev


@dataclass(frozen=True)
class Agent:
    """Whom a cost is booked to."""

    id: str
    role: str
    stage: str


@dataclass
class _Total:
    usd: float = 0.0
    input_tokens: int = 0
    output_tokens: int = 0

    @classmethod
    def of(cls, usage: Mapping[str, Any]) -> "_Total":
        read = usage["inputTokens"] + usage["cacheReadInputTokens"] + usage["cacheCreationInputTokens"]
        return cls(usage["costUSD"], read, usage["outputTokens"])


class Meter:
    def __init__(self, carried_over: Mapping[str, Any]) -> None:
        """A resumed session's totals start from what it had spent, which is in the journal already."""
        self._booked = {model: _Total.of(usage) for model, usage in carried_over.items()}
        self._totals = carried_over
        self._waiting: list[tuple[Agent, str, int]] = []
        self._seen: set[str] = set()

    def saw_reply(self, agent: Agent, message_id: str, model: str, usage: Mapping[str, Any]) -> None:
        if message_id not in self._seen:
            self._seen.add(message_id)
            kinds = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
            self._waiting.append((agent, model, sum(usage.get(kind) or 0 for kind in kinds)))

    def settle(self, totals: Mapping[str, Any] | None, rest_to: Agent | None = None) -> Iterator[ev.Spent]:
        """Books the rise to `totals`, or to the latest that were given.

        With `rest_to`, what no reply accounts for, such as a compaction, is booked too.
        """
        self._totals = totals = totals or self._totals
        for model, usage in totals.items():
            total, booked = _Total.of(usage), self._booked.setdefault(model, _Total())
            # A provider may name the model otherwise in a reply than in the total.
            replies = [reply for reply in self._waiting if reply[1] == model or reply[1] not in totals]
            for reply in sorted(replies, key=lambda reply: reply[2] != total.input_tokens - booked.input_tokens):
                agent, _, tokens = reply
                unbooked = total.input_tokens - booked.input_tokens
                tokens = tokens or unbooked  # a gateway may count the input only when its stream ends
                if 0 < tokens <= unbooked:
                    self._waiting.remove(reply)
                    yield _book(agent, model, total, booked, tokens / unbooked)
            if rest_to and (total.usd - booked.usd > 1e-9 or total.output_tokens > booked.output_tokens):
                yield _book(rest_to, model, total, booked, 1.0)

    def end_turn(self, lead: Agent) -> Iterator[ev.Spent]:
        """Books all that is left, however the turn ended: a resumed session's totals count as booked."""
        yield from self.settle(None, lead)
        self._waiting.clear()


def _book(agent: Agent, model: str, total: _Total, booked: _Total, share: float) -> ev.Spent:
    spent = ev.Spent(
        agent=agent.id,
        role=agent.role,
        stage=agent.stage,
        model=model,
        usd=share * (total.usd - booked.usd),
        input_tokens=round(share * (total.input_tokens - booked.input_tokens)),
        output_tokens=round(share * (total.output_tokens - booked.output_tokens)),
    )
    booked.usd += spent.usd
    booked.input_tokens += spent.input_tokens
    booked.output_tokens += spent.output_tokens
    return spent
