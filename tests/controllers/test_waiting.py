"""Overloads, rate limits and compactions, through the real CLI."""

import json
import os
import re
import signal
import time

import pytest

from research_swarm.contracts import events as ev
from research_swarm.demo.server import Call, Fault
from tests import small
from tests.harness import UNATTENDED, wait_until

OVERLOADED = Fault(529, "overloaded_error", "Overloaded")
FULL_CONTEXT = 990_000


def limited(seconds):
    return Fault(429, "rate_limit_error", "Too many tokens a minute", retry_after=seconds)


def said(swarm, kind):
    return [event.text for event in swarm.events(ev.Activity) if event.kind == kind]


def compacting(role, script):
    """The role first looks about until its context is full, so that its third request asks for the summary."""
    asked = []

    def compacted(request):
        if request.role != role or len(asked) == 3:
            return script(request)
        asked.append(request)
        request.tokens = request.tokens if len(asked) == 1 else FULL_CONTEXT
        return "<summary>I looked about.</summary>" if len(asked) == 3 else [Call("Glob", {"pattern": "*"})]

    return compacted


def test_the_study_rides_out_an_overload_a_rate_limit_and_a_compaction(swarm):
    swarm.configure("MODEL_RETRIES = 1")
    faults = {
        "director": [OVERLOADED] * 3,
        "paper-reader": [OVERLOADED, OVERLOADED, Fault(500)],
        "planner": [limited(2)],
    }
    times, script = [], compacting("coder", small.script)

    def troubled(request):
        if request.role == "planner":
            times.append(time.monotonic())
        return faults[request.role].pop(0) if faults.get(request.role) else script(request)

    swarm.model.script = troubled

    shown = swarm.start(*UNATTENDED, code=0).stdout

    assert not any(faults.values()) and times[1] - times[0] >= 2
    told = [re.sub(r"^The model's service | \d\d:\d\d", "", text) for text in said(swarm, "retry")]
    assert told[::2] == [
        *["is overloaded (529 Overloaded). Trying again until."] * 2,
        "is limiting the rate of requests (429 Too many tokens a minute). Trying again until.",
    ]
    assert told[1::2] == ["answers again."] * 3
    assert "Trying again until" in shown and "coder's conversation was summarised" in shown
    assert {stage.attempt_count for stage in swarm.state.stages.values()} == {1}
    assert swarm.state.usage["code"]["coder"].input_tokens == sum(r.tokens for r in swarm.requests("coder"))
    swarm.cli("verify", code=0)

    os.truncate(journal := swarm.root / ".state/journal.db", journal.stat().st_size - 100)
    assert "recovered from events.jsonl" in swarm.cli("verify", code=0).stderr


@pytest.mark.parametrize(
    ("role", "fault", "cause"),
    [
        ("director", limited(75), "still limiting the rate of requests after 2 s (429 Too many tokens a minute)"),
        ("paper-reader", OVERLOADED, "still overloaded after 2 s (529 Overloaded)"),
        ("paper-reader", Fault(503, message="No capacity"), "still unavailable after 2 s (503 No capacity)"),
    ],
)
def test_the_wait_ends_in_a_pause_that_costs_no_attempt(swarm, role, fault, cause):
    swarm.configure("MODEL_RETRIES = 0")
    swarm.model.script = lambda request: fault if request.role == role else small.script(request)

    swarm.start(*UNATTENDED, "--model-wait", "2", code=3)

    assert cause in swarm.state.last_error and "--model-wait" in swarm.state.last_error
    assert len(swarm.requests(role)) > 1 and swarm.state.stages["read"].attempt_count == 0


@pytest.mark.parametrize(("role", "how"), [("director", "stop"), ("paper-reader", "Ctrl-C")])
def test_a_wait_is_no_silence_and_can_be_interrupted(swarm, role, how):
    swarm.configure("del MODEL_WAIT")  # as in a project of the first release
    swarm.model.script = lambda request: limited(600) if request.role == role else small.script(request)
    owner = swarm.spawn(*swarm.new(*UNATTENDED, "--timeout", "3"))
    (told,) = wait_until(lambda: [event for event in swarm.events(ev.Activity) if event.kind == "retry"])
    wait_until(lambda: time.time() > told.at + 4)

    swarm.cli("stop", code=0) if how == "stop" else os.killpg(owner.pid, signal.SIGINT)

    assert owner.wait(60) == 130 and swarm.state.status == "cancelled" and len(swarm.requests(role)) == 1
    assert told.text[-6:-1] in {time.strftime("%H:%M", time.localtime(told.at + 1800 - early)) for early in (0, 1)}


@pytest.mark.parametrize("role", ["director", "paper-reader"])
def test_after_a_compaction_the_agent_has_its_brief_and_a_pause_loses_no_cost(swarm, role):
    objective = " ".join(f"Point {number} matters." for number in range(1200))  # more than one hook can carry
    broke = Fault(400, "invalid_request_error", "Your credit balance is too low to access the Anthropic API.")
    swarm.model.script = compacting(role, lambda request: broke if request.role == role else small.script(request))

    swarm.start(*UNATTENDED, "--objective", objective, code=3)

    first, _, _, after, *_ = swarm.requests(role)
    assert "I looked about." in json.dumps(after.body["messages"][0])
    parts = re.split(r"\s*(?:SessionStart hook additional context: )?Your brief, word for word .*\n\n", after.brief)
    assert "".join("".join(parts[1:]).split()).startswith("".join(first.brief.split()))
    answered = swarm.requests()[: swarm.requests().index(after)]
    assert sum(event.input_tokens for event in swarm.events(ev.Spent)) == sum(r.tokens for r in answered)


def test_a_compaction_counts_against_the_budget_at_once(swarm):
    swarm.model.script = compacting("director", small.script)

    assert "budget is spent" in swarm.start(*UNATTENDED, "--budget", "6", code=3).stdout

    assert swarm.state.cost_usd > 6 and not swarm.requests("paper-reader")


@pytest.mark.parametrize(
    ("flags", "cached_for_an_hour"),
    [(UNATTENDED, set()), (("--bash", "sandbox"), {"director"}), ((), {"director", "paper-reader"})],
)
def test_the_long_cache_is_for_those_who_wait_for_a_person(swarm, flags, cached_for_an_hour):
    swarm.start(*flags, "--until", "read", code=3)

    assert {r.role for r in swarm.requests() if '"ttl": "1h"' in json.dumps(r.body)} == cached_for_an_hour
    assert all(request.system.startswith("x-anthropic-billing-header:") for request in swarm.requests())
