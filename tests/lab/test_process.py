import shlex
import subprocess
import sys
import threading
import time
import uuid

import psutil
import pytest

from research_swarm.contracts.errors import Interrupted
from research_swarm.lab.access import Access
from research_swarm.lab.grace import held
from research_swarm.lab.process import Limits, run_process
from research_swarm.lab.sandbox import Sandbox

ROOMY = Limits(seconds=60, memory_mb=4096, output_kb=64)


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def unconfined(command, folder):
    return Sandbox("none").wrap(["bash", "-c", command], Access(cwd=folder, home=folder))


@pytest.fixture
def sleeper():
    """A command that waits long, and a function that counts the processes that run it."""
    mark = f"600.{uuid.uuid4().int % 10**9}"

    def alive():
        return sum(process.info["cmdline"] == ["sleep", mark] for process in psutil.process_iter(["cmdline"]))

    return f"sleep {mark}", alive


def test_output_and_exit_code_with_no_input():
    done = run_process(["sh", "-c", r"cat; printf 'out\377'; echo err >&2; exit 3"], ROOMY)
    assert (done.exit_code, done.stdout, done.stderr, done.ok) == (3, "out\ufffd", "err\n", False)


def test_a_flood_keeps_its_start_and_its_end():
    done = run_process([sys.executable, "-c", "print('start', 'x' * 10**7, 'end')"], Limits(60, 4096, 1))
    assert done.ok and len(done.stdout) < 1100
    assert done.stdout.startswith("start") and done.stdout.endswith("end\n") and "bytes left out" in done.stdout


def test_the_memory_limit_counts_children():
    hog = f"{sys.executable} -c 'import time; held = b\"x\" * 2**27; time.sleep(60)' & wait"
    assert run_process(["sh", "-c", hog], Limits(60, 64, 1)).limit == "stopped at the memory limit of 64 MB"


def test_the_time_limit_ends_the_whole_tree_without_a_sandbox_too(sleeper, tmp_path):
    command, alive = sleeper
    detached = shlex.join([sys.executable, "-c", f"import os; os.setsid(); os.execvp('sleep', {command.split()})"])
    daemon = f"({detached} &)"  # its parent is gone at once, and it has a session of its own
    done = run_process(unconfined(f"{command} & {detached} & {daemon}; wait", tmp_path), Limits(1, 4096, 1))
    assert done.limit == "stopped at the time limit of 1 s" and not done.ok
    assert eventually(lambda: not alive())


def test_a_child_left_behind_neither_delays_the_end_nor_survives_it(sleeper):
    command, alive = sleeper
    assert run_process(["sh", "-c", f"{command} &"], ROOMY).ok
    assert eventually(lambda: not alive())


def test_stopping_interrupts(sleeper):
    (command, alive), stop = sleeper, threading.Event()
    threading.Thread(target=lambda: (eventually(alive), stop.set())).start()
    with pytest.raises(Interrupted):
        run_process(command.split(), ROOMY, stop)
    assert eventually(lambda: not alive())


def test_the_command_dies_with_a_killed_engine(sleeper):
    command, alive = sleeper
    program = f"from research_swarm.lab.process import *; run_process({command.split()}, Limits(60, 4096, 1))"
    with subprocess.Popen([sys.executable, "-c", program]) as engine:
        started = eventually(alive)
        engine.kill()
    assert started and eventually(lambda: not alive())


@pytest.mark.parametrize(("ending", "code"), [("exit 0", 0), ("exit 3", 3), ("kill -9 $$", 137)])
def test_without_a_sandbox_a_daemon_ends_with_its_command(sleeper, tmp_path, ending, code):
    command, alive = sleeper
    script = f"(env -i setsid {command} &); yes | head -1; sleep 0.1; {ending}"
    done = run_process(unconfined(script, tmp_path), ROOMY)
    assert (done.exit_code, done.stdout, done.stderr) == (code, "y\n", "") and not alive()


def test_pages_that_forked_workers_share_count_once():
    forks = "import os, time; held = b'x' * 100 * 2**20; os.fork(); os.fork(); os.fork(); time.sleep(1)"
    assert run_process([sys.executable, "-c", forks], Limits(60, 300, 1)).ok
    own = forks.replace("time.sleep(1)", "own = b'y' * 60 * 2**20; time.sleep(60)")
    assert run_process([sys.executable, "-c", own], Limits(60, 300, 1)).limit == "stopped at the memory limit of 300 MB"


def test_a_held_command_ends_when_nobody_reads_its_output(sleeper):
    command, alive = sleeper
    with subprocess.Popen(held(command.split()), stdout=subprocess.PIPE, start_new_session=True):
        assert eventually(alive)
    assert eventually(lambda: not alive())


def test_the_cpu_time_of_children_that_have_ended_is_counted():
    burn = "import time\nwhile time.process_time() < 0.3: pass"
    command = f"{sys.executable} -c '{burn}'; sleep 2"
    done = run_process(["sh", "-c", command], Limits(60, 1000, 10))
    assert 0.29 <= done.cpu_seconds < done.seconds - 1
