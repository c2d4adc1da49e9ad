"""What the engine costs beyond the model, on a scripted model. Run as `python -m benchmarks.engine`."""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from statistics import median

import psutil

from research_swarm.contracts import events as ev
from research_swarm.contracts.settings import Settings
from research_swarm.demo import objective_of, reproduce_script
from research_swarm.demo.server import Call, Reply, Request
from research_swarm.store import run as runs
from research_swarm.store.views import owning
from tests import small
from tests.harness import ROOT, UNATTENDED, Swarm

REPEATS = 5
DEMO = ("--objective", objective_of("reproduce"), "--papers", reproduce_script.PAPER, "--run-id", "run", *UNATTENDED)


def show(what: str, value: float, goal: float, detail: str = "", unit: str = "x") -> None:
    print(
        f"{what:<52}{value:7.2f} {unit:<3} goal {goal:g}  {'met' if value <= goal else 'MISSED'}  {detail}", flush=True
    )


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


@contextmanager
def scratch(script: Callable[[Request], Reply]) -> Iterator[Swarm]:
    with tempfile.TemporaryDirectory() as folder, Swarm(Path(folder), script, fresh=True) as swarm:
        yield swarm


def whole_run() -> None:
    with scratch(reproduce_script.script) as swarm:
        swarm.cli(*DEMO, code=0)  # also fills the paper cache
        first, count = {r.role: r for r in reversed(swarm.requests())}, len(swarm.requests())
        recording = _recording(swarm, first)
        ours, bare = [], []
        for _ in range(REPEATS):
            shutil.rmtree(swarm.runs)
            seconds = timed(lambda: swarm.cli(*DEMO, code=0))
            checks = zip(swarm.events(ev.TurnEnded), swarm.events(ev.Checked), strict=True)
            ours.append(seconds - sum(checked.at - ended.at for ended, checked in checks))
            for name in ("summaries", "plans", "code", "experiments", "reviews", "writing"):
                shutil.rmtree(swarm.workspace / name)
            before = len(swarm.requests())
            command = [sys.executable, ROOT / "benchmarks/bare_sdk.py", recording]
            bare.append(timed(lambda command=command: subprocess.run(command, env=swarm.env, check=True)))
            made = [(r.role, r.stage, r.step) for r in swarm.requests()]
            assert made[before:] == made[:count], (made[before:], made[:count])
        engines = swarm.requests()[: 2 * count]
        detail = f"{median(ours):.2f} s against {median(bare):.2f} s, {count} requests"
        show("A whole run less its checks, against the bare SDK", median(ours) / median(bare), 1.2, detail)
        for role, goal in (("director", 25), ("paper-reader", 20), ("coder", 32)):
            show(f"First request of the {role}", first[role].size / 1000, goal, unit="kB")
        # A role has one set of tools as a subagent, and another when it takes a second look by itself.
        sent = {(r.role, bool(r.delegation), _cached_part(r)) for r in engines}
        versions = len(sent) / len({who[:2] for who in sent})
        show("Versions of a role's system prompt and tools", versions, 1, "over two runs", unit="")
        _memory(swarm)
        _start_up(swarm)


def _cached_part(request: Request) -> str:
    """The CLI's attribution line differs between conversations, and is no part of the prompt."""
    system = [block for block in request.body["system"] if not block["text"].startswith("x-anthropic-billing-header")]
    return json.dumps([system, request.body["tools"]])


def _recording(swarm: Swarm, first: dict[str, Request]) -> Path:
    tools = {role: [tool["name"] for tool in request.body["tools"]] for role, request in first.items()}
    # With no engine to brief a subagent, the scripted Director passes its own brief on.
    recording = {
        "agents": {r: {"description": r, "prompt": first[r].system, "tools": tools[r]} for r in first},
        "turns": [
            (r.role, r.brief) for r in swarm.requests() if not r.step and (r.role == "director" or not r.delegation)
        ],
        "cwd": str(swarm.workspace),
        "env": {
            "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "PATH": f"{Path(sys.executable).parent}:{swarm.env['PATH']}",
        },
    }

    def script(request: Request) -> Reply:
        # The bare CLI puts reminders before a brief, which the script would take for the Director's words.
        alone = (brief for role, brief in recording["turns"] if role == request.role != "director")
        request.brief = next((brief for brief in alone if brief in request.brief), request.brief)
        reply = reproduce_script.script(request)
        if isinstance(reply, list) and reply[0].tool == "Agent" and len(request.body["tools"]) < len(tools["director"]):
            return [Call("Agent", {**reply[0].input, "prompt": f"{reply[0].input['prompt']}\n\n{request.brief}"})]
        return reply

    swarm.model.script = script
    (path := swarm.folder / "recording.json").write_text(json.dumps(recording))
    return path


def _memory(swarm: Swarm) -> None:
    shutil.rmtree(swarm.runs)
    shutil.rmtree(swarm.folder / "home/.cache", ignore_errors=True)
    owner, peak = swarm.spawn(*DEMO), 0
    with suppress(psutil.NoSuchProcess):
        while owner.poll() is None:
            peak = max(peak, psutil.Process(owner.pid).memory_info().rss)
            time.sleep(0.01)
    show("The engine's peak memory", peak / 1e6, 200, "the paper is parsed anew", unit="MB")


def _start_up(swarm: Swarm) -> None:
    commands = {
        "import": [sys.executable, "-c", "import claude_agent_sdk"],
        "--help": swarm.argv("--help"),
        "status": swarm.argv("status"),
    }
    times: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(3 * REPEATS):
        for name, command in commands.items():
            times[name].append(
                timed(lambda c=command: subprocess.run(c, env=swarm.env, capture_output=True, check=True))
            )
    for name in ("--help", "status"):
        ours, sdk = median(times[name]), median(times["import"])
        show(f"{name} against importing the SDK", ours / sdk, 0.6, f"{ours:.2f} s against {sdk:.2f} s")


def many_papers() -> None:
    def script(papers: list[str], request: Request) -> Reply:
        time.sleep(2)
        if request.role == "director":
            readers = [Call("Agent", {"subagent_type": "paper-reader", "description": p, "prompt": p}) for p in papers]
            overview = [[Call("Write", {"file_path": "summaries/_overview.md", "content": "All."})]] * (len(papers) > 1)
            return [readers, *overview, "Done."][request.step]
        paper = request.delegation
        written = {
            name.replace("dice", paper): text.replace('"dice"', f'"{paper}"')
            for name, text in small.FILES["read"].items()
        }
        writes = [Call("Write", {"file_path": name, "content": text}) for name, text in written.items()]
        return [[Call("Read", {"file_path": f"papers/{paper}/text.txt"})], writes, "Done."][request.step]

    def read(count: int) -> float:
        with scratch(partial(script, [f"dice{number}" for number in range(count)])) as swarm:
            papers = [swarm.folder / f"dice{number}.md" for number in range(count)]
            for paper in papers:
                paper.write_text(f"{small.PAPER}\nThis is {paper.stem}.\n")
            arguments = ("--objective", "Read", "--papers", *papers, *UNATTENDED, "--until", "read")
            seconds = timed(lambda: swarm.cli(*arguments, code=3))
            assert swarm.statuses()["read"] == "approved"
            return seconds

    one, eight = read(1), read(8)
    show("Reading 8 papers against 1, at 2 s a reply", eight / one, 1.5, f"{eight:.1f} s against {one:.1f} s")


def long_journal() -> None:
    def add(run: runs.Run, count: int) -> None:
        who = {"agent": "a", "role": "coder"}
        for number in range(count):
            spent = ev.Spent(**who, stage="code", model="opus", usd=0.001)
            run.journal.append(ev.Activity(**who, kind="tool", text="Read code/a.py " * 10) if number % 4 else spent)

    appends: dict[int, list[float]] = {1000: [], 100_000: []}
    statuses: dict[int, list[float]] = {1000: [], 100_000: []}
    with scratch(small.script) as swarm:
        for size in appends:
            with runs.start(runs.new_folder(swarm.runs, "", str(size)), "Long", Settings()) as run, owning(run):
                add(run, size)
        for _ in range(REPEATS):
            for size in appends:
                statuses[size].append(timed(lambda size=size: swarm.status(size)))
                with runs.find(swarm.runs, str(size)) as run, owning(run):
                    appends[size].append(timed(lambda run=run: add(run, 200)) / 200)
    for what, times in (("Appending", appends), ("status", statuses)):
        short, long = median(times[1000]), median(times[100_000])
        show(
            f"{what} at 100,000 events against 1,000",
            long / short,
            2,
            f"{long * 1e3:.2f} ms against {short * 1e3:.2f} ms",
        )


if __name__ == "__main__":
    for benchmark in (whole_run, many_papers, long_journal):
        benchmark()
