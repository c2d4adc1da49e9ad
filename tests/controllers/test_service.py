"""Failures of the model's service, silence and the budget."""

import os
import threading
from types import SimpleNamespace

import psutil
import pytest

from research_swarm.contracts import events as ev
from research_swarm.controllers.claude.credentials import find_credentials
from research_swarm.controllers.claude.failures import failure
from research_swarm.controllers.claude.meter import Agent, Meter
from research_swarm.controllers.retries import readable
from research_swarm.controllers.variables import apply_dotenv, how_to_set
from research_swarm.demo.server import Call, Fault
from tests import small
from tests.harness import UNATTENDED, wait_until

FAULTS = {
    "500": Fault(500),
    "cut": Fault(200),
    "balance": Fault(400, "invalid_request_error", "Your credit balance is too low to access the Anthropic API."),
}


def fail_for(swarm, role, fault):
    swarm.model.script = lambda request: fault if request.role == role else small.script(request)


@pytest.mark.parametrize(
    ("role", "variable", "exported", "fix"),
    [
        ("director", "ANTHROPIC_API_KEY", True, "Export another ANTHROPIC_API_KEY, or unset it"),
        ("paper-reader", "ANTHROPIC_API_KEY", False, "Set ANTHROPIC_API_KEY in .env."),
        ("director", "ANTHROPIC_AUTH_TOKEN", False, "Set ANTHROPIC_AUTH_TOKEN in .env."),
    ],
)
def test_a_refused_key_stops_at_once_with_the_fix(swarm, role, variable, exported, fix):
    fail_for(swarm, role, Fault(401, "authentication_error", "It has expired"))
    if not exported:
        swarm.env.pop(variable, None)
    (swarm.folder / ".env").write_text(f"{variable}=sk-ant-scripted\n")
    swarm.configure()

    assert f"refused the credentials (401 It has expired). {fix}" in swarm.start(*UNATTENDED, code=2).stderr
    assert len(swarm.requests(role)) <= 2


def test_an_expired_bedrock_credential_is_to_be_renewed_at_aws(swarm):
    swarm.configure("MODEL_RETRIES = 1")
    swarm.model.script = lambda _: Fault(403, message="The security token included in the request is expired")
    swarm.env |= {"CLAUDE_CODE_USE_BEDROCK": "1", "ANTHROPIC_BEDROCK_BASE_URL": swarm.env["ANTHROPIC_BASE_URL"]}
    swarm.env |= {"AWS_REGION": "us-east-1", "AWS_ACCESS_KEY_ID": "made-up", "AWS_SECRET_ACCESS_KEY": "made-up"}
    swarm.env |= dict.fromkeys(("HTTPS_PROXY", "HTTP_PROXY"), "http://127.0.0.1:1") | {
        "AWS_EC2_METADATA_DISABLED": "true"
    }

    told = swarm.start(*UNATTENDED, code=2).stderr

    assert "is expired" in told and "aws sso login" in told and "ANTHROPIC_API_KEY" not in told


def test_a_refusal_names_the_role_and_the_way_out(swarm):
    fail_for(swarm, "paper-reader", Fault(200, "refusal"))
    swarm.start(*UNATTENDED, code=3)
    assert swarm.state.last_error.startswith("The paper-reader's model refused its task. Resume with another --model")


def test_a_later_reading_of_dotenv_replaces_its_own_values_and_no_exported_one(monkeypatch):
    monkeypatch.setattr(os, "environ", {"EXPORTED": "mine"})
    apply_dotenv({"EXPORTED": "file", "EDITED": "old", "REMOVED": "old", "SET_LATER": "old"})
    os.environ["SET_LATER"] = "mine"

    apply_dotenv({"EXPORTED": "file", "EDITED": "new", "SET_LATER": "new"})

    names = ("EXPORTED", "EDITED", "REMOVED", "SET_LATER")
    assert [os.environ.get(name) for name in names] == ["mine", "new", None, "mine"]
    assert [".env" in how_to_set(name) for name in names] == [False, True, True, False]


@pytest.mark.parametrize(
    ("error", "shown"),
    [
        (
            '529 529 {"type":"error","error":{"type":"overloaded_error","message":"Overloaded"},"id":"r"}',
            "529 Overloaded",
        ),
        ('429 [{"error": {"code": 429, "message": "Quota\\nexceeded."}}]', "429 Quota exceeded"),
        ('status 404: {"detail": "No such model"}, url: x', "status 404: No such model, url: x"),
        ("502 <html><head><title>502 Bad Gateway</title></head><body>nginx</body></html>", "502 Bad Gateway"),
        ("400 Expected { in line 2", "400 Expected { in line 2"),
    ],
)
def test_an_error_is_shown_without_its_wrapping(error, shown):
    assert readable(error) == shown


def test_the_cli_gives_up_on_a_quiet_stream_only_after_the_timeout(swarm):
    """By itself it drops a stream of pings after 600 s, which no test can wait for."""
    seen = []

    def script(request):
        seen.extend(p.environ() for p in psutil.Process(owner.pid).children() if p.name() == "claude")
        return FAULTS["balance"]

    swarm.model.script = script
    owner = swarm.spawn(*swarm.new(*UNATTENDED))
    owner.wait(90)

    assert seen[0]["CLAUDE_STREAM_IDLE_TIMEOUT_MS"] == seen[0]["API_TIMEOUT_MS"] == "1205000"


@pytest.mark.parametrize("role", ["director", "paper-reader"])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_failing_service_is_retried_visibly_and_then_pauses_at_no_attempt(swarm, role, fault):
    swarm.configure("MODEL_RETRIES = 1")
    fail_for(swarm, role, FAULTS[fault])

    shown = swarm.start(*UNATTENDED, code=3).stdout

    assert ("balance" if fault == "balance" else "(try 1 of ") in shown
    assert len(swarm.requests(role)) <= 6
    assert (swarm.state.status, swarm.state.stages["read"].attempt_count) == ("paused", 0)
    if fault == "500":
        swarm.model.script = small.script
        swarm.cli("resume", "--until", "read", code=3)
        assert swarm.statuses()["read"] == "approved"


def test_a_passing_fault_costs_nothing(swarm):
    faults = [FAULTS["500"], FAULTS["cut"]]
    swarm.model.script = lambda r: faults.pop() if faults and r.role == "paper-reader" else small.script(r)

    swarm.start(*UNATTENDED, "--until", "read", code=3)

    assert (swarm.state.stages["read"].status, swarm.state.stages["read"].attempt_count) == ("approved", 1)


@pytest.mark.parametrize("role", ["director", "paper-reader"])
def test_silence_is_bounded(swarm, role):
    over = threading.Event()
    swarm.model.script = lambda request: over.wait() and "Late." if request.role == role else small.script(request)

    shown = swarm.start(*UNATTENDED, "--timeout", "3", code=3).stdout
    over.set()

    assert "silent for 3 s" in shown


def test_a_long_command_is_not_silence(swarm):
    swarm.model.script = small.script_with("code", after=[Call("Bash", {"command": "sleep 7"})])
    swarm.start(*UNATTENDED, "--until", "plan", code=3)

    swarm.cli("resume", "--timeout", "5", "--until", "code", code=3)

    assert swarm.statuses()["code"] == "approved"


def test_the_budget_holds_across_resumes_and_a_crash(swarm):
    stuck, over = threading.Event(), threading.Event()

    def endless(request):
        if request.role == "director":
            return small.script(request)
        if len(swarm.requests()) == 4:
            stuck.set()
            over.wait()
        return [Call("Read", {"file_path": "papers/dice/text.txt", "limit": request.step + 1})]

    swarm.model.script = endless
    owner = swarm.spawn(*swarm.new(*UNATTENDED, "--budget", "0.15"))
    assert stuck.wait(90)
    wait_until(lambda: len(swarm.events(ev.Spent)) == 3)
    owner.kill()
    owner.wait()
    over.set()
    assert swarm.status()["run_status"] == "paused"

    assert "budget is spent" in swarm.cli("resume", code=3).stdout

    spent = swarm.events(ev.Spent)
    assert 0.15 <= swarm.state.cost_usd < 0.15 + max(event.usd for event in spent)
    answered = [request for number, request in enumerate(swarm.requests(), 1) if number != 4]
    assert sum(event.input_tokens for event in spent) == sum(request.size // 4 for request in answered)
    asked = len(swarm.requests())
    swarm.cli("resume", code=3)
    assert len(swarm.requests()) == asked

    swarm.model.script = small.script
    assert "budget of $2.00" in swarm.cli("resume", "--budget", "2", "--until", "read", code=3).stdout
    assert swarm.statuses()["read"] == "approved"


def test_the_meter_matches_cost_to_the_agent_that_caused_it():
    def totals(usd, read, written):
        usage = {"costUSD": usd, "inputTokens": read - 10, "outputTokens": written}
        return {"opus": {**usage, "cacheReadInputTokens": 6, "cacheCreationInputTokens": 4}}

    director, coder = Agent("d", "director", "code"), Agent("c", "coder", "code")
    meter = Meter(totals(5.0, 1000, 50))
    meter.saw_reply(director, "one", "opus", {"input_tokens": 100})
    meter.saw_reply(coder, "two", "opus", {"input_tokens": 20, "cache_read_input_tokens": 280})

    def settle(*arguments):
        return [(s.role, round(s.usd, 6), s.input_tokens, s.output_tokens) for s in meter.settle(*arguments)]

    assert settle(totals(5.3, 1300, 70)) == [("coder", 0.3, 300, 20)]
    assert settle(totals(5.4, 1400, 75)) == [("director", 0.1, 100, 5)]
    assert settle(totals(5.9, 1900, 95)) == []
    assert [(s.role, round(s.usd, 6), s.input_tokens) for s in meter.end_turn(director)] == [("director", 0.5, 500)]


def test_the_meter_books_a_reply_that_named_no_input_at_its_start():
    meter = Meter({})
    meter.saw_reply(Agent("c", "coder", "code"), "one", "opus", {"input_tokens": 0})
    usage = {"costUSD": 0.5, "inputTokens": 90, "outputTokens": 7}

    assert not list(meter.settle({}))
    (spent,) = meter.settle({"opus": {**usage, "cacheReadInputTokens": 10, "cacheCreationInputTokens": 0}})
    assert (spent.role, spent.usd, spent.input_tokens) == ("coder", 0.5, 100)


def test_the_lead_s_turns_are_bounded_and_an_invalid_conversation_is_given_up(swarm):
    swarm.configure()
    director = swarm.folder / "agents/director.py"
    director.write_text(director.read_text().replace("model=", "maxTurns=2, model="))
    invalid = Fault(400, "invalid_request_error", "messages.1: not valid")
    swarm.model.script = lambda r: [Call("Glob", {"pattern": "*"})] if len(swarm.requests()) < 4 else invalid

    swarm.start(*UNATTENDED, code=3)

    assert [request.step for request in swarm.requests()[:4]] == [0, 1, 0, 1]
    assert [bool(event.session) for event in swarm.events(ev.SessionOpened)] == [True, False]


@pytest.mark.parametrize(
    ("kind", "words", "error", "advice"),
    [
        ("unknown", "API Error: 400 You have reached your specified API usage limits.", "Paused", "Raise it"),
        ("unknown", "API Error: 402 Payment required", "Paused", "Add credit"),
        ("authentication_failed", "API Error: 403 No permission", "UserError", "--model"),
        ("cloud_credential_error", "The credentials have expired.", "UserError", "refused the credentials"),
        ("server_error", "API Error: Connection refused (ECONNREFUSED)", "Paused", "ANTHROPIC_BASE_URL"),
        ("invalid_request", "Prompt is too long", "Rejected", "new Director"),
        ("max_output_tokens", "API Error: The response exceeded the maximum.", "Paused", "too long"),
    ],
)
def test_each_failure_names_its_own_fix(kind, words, error, advice):
    made = failure(SimpleNamespace(env={}), kind, words)
    assert type(made).__name__ == error and advice in str(made)


def test_a_provider_counts_only_if_the_cli_would_use_it():
    assert find_credentials({"CLAUDE_CODE_USE_BEDROCK": "false"}) == "ANTHROPIC_API_KEY"
    assert find_credentials({"CLAUDE_CODE_USE_MANTLE": "True"}) == "CLAUDE_CODE_USE_MANTLE"
