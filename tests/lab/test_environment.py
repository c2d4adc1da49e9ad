import json
import os
import subprocess
import sys
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from uv import find_uv_bin

from research_swarm.contracts import events as ev
from research_swarm.contracts.errors import Refusal
from research_swarm.contracts.settings import Settings
from research_swarm.lab.environment import Environment, parse_requirements
from research_swarm.store import files
from tests import small
from tests.harness import UNATTENDED, UNCONFINED


@pytest.fixture
def index(tmp_path, monkeypatch):
    """A package index on loopback, with one wheel."""
    (tmp_path / "index/tiny-thing").mkdir(parents=True)
    with zipfile.ZipFile(tmp_path / "index/tiny-thing/tiny_thing-1.2-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny_thing.py", "ANSWER = 42")
        wheel.writestr("tiny_thing-1.2.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny-thing\nVersion: 1.2\n")
        wheel.writestr(
            "tiny_thing-1.2.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        wheel.writestr("tiny_thing-1.2.dist-info/RECORD", "")
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "index")
    ) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        for name in ("UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "HTTP_PROXY", "http_proxy"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("UV_DEFAULT_INDEX", f"http://127.0.0.1:{server.server_port}")
        yield
        server.shutdown()


def test_only_what_is_missing_is_installed_and_only_once(lab, index, tmp_path):
    asked = []
    lab.permit = asked.append
    assert lab.install("numpy>=1\nTiny_Thing>=1  # ours\n") == ["Tiny_Thing>=1"]
    assert lab.install("tiny-thing\npytest") == [] and len(asked) == 1
    assert lab.environment.packages()["tiny-thing"] == "1.2"
    done = lab.execute("python -c 'import numpy, tiny_thing; print(tiny_thing.ANSWER)'", cwd=lab.run.data)
    assert done.stdout == "42\n"


def test_a_version_that_does_not_exist_is_refused_by_name(lab, index):
    with pytest.raises(Refusal, match="Installing tiny-thing>=2 failed"):
        lab.install("tiny-thing>=2")


@pytest.mark.parametrize("line", ["-e .", "--index-url http://127.0.0.1", "./wheel.whl", "a @ file:///a.whl", "a b"])
def test_options_paths_and_addresses_are_refused(line):
    with pytest.raises(Refusal, match="one package a line"):
        parse_requirements(line)


def test_an_environment_that_was_moved_is_built_again(tmp_path):
    Environment(tmp_path / "old").ensure()
    (tmp_path / "old/stale").touch()
    moved = Environment((tmp_path / "old").rename(tmp_path / "new"))
    assert moved.missing('pytest\nabsent; python_version < "3"') == []
    assert moved.python.exists() and not (tmp_path / "new/stale").exists()


def wheel(folder, name, version, *needs):
    folder.mkdir(parents=True, exist_ok=True)
    path, info = folder / f"{name}-{version}-py3-none-any.whl", f"{name}-{version}.dist-info"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(f"{name}.py", f"VERSION = {version!r}\ndef main():\n    import top\n    print(top.VERSION)\n")
        lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
        archive.writestr(f"{info}/METADATA", "\n".join([*lines, *(f"Requires-Dist: {need}" for need in needs)]))
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr(f"{info}/entry_points.txt", f"[console_scripts]\n{name} = {name}:main\n")
        archive.writestr(f"{info}/RECORD", "")
    return path


def put_in(venv, *wheels):
    options = ["--offline", "--no-config", "--no-cache", "--no-deps", "--python", venv]
    subprocess.run([find_uv_bin(), "pip", "install", *options, *wheels], check=True, capture_output=True)


@pytest.fixture
def venv(tmp_path, monkeypatch):
    """The user's environment. It has a build that no index has, and pip is set to a folder of wheels."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder := tmp_path / "venv"], check=True)
    put_in(folder, wheel(tmp_path / "built", "heavy", "1.0+cuda", "driver"))
    for name, version, *needs in [("heavy", "2.0"), ("top", "1.0", "heavy"), ("picky", "1.0", "heavy>=2")]:
        wheel(tmp_path / "wheels", name, version, *needs)
    (tmp_path / "pip.conf").write_text(f"[global]\nno-index = true\n[install]\nfind_links = {tmp_path}/wheels\n")
    monkeypatch.delenv("PIP_FIND_LINKS", raising=False)
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    return folder


def test_packages_go_on_top_of_the_users_environment_which_stays_as_it_is(lab, venv):
    before = files.hashes(venv)
    lab.run.journal.append(ev.RunResumed(settings=Settings(python=str(venv))))
    assert lab.install("top\nheavy>=1") == ["top"]
    done = lab.execute("python -c 'import heavy; print(heavy.VERSION)'; heavy; pytest --version", cwd=lab.run.data)
    assert done.stdout.startswith("1.0+cuda\n1.0\npytest "), done.explain()
    assert "numpy" not in lab.environment.packages() and not list(lab.environment.site.glob("heavy*"))
    for wanted, why in [("picky", r"heavy==1\.0\+cuda"), ("heavy>=2", "never replaced")]:
        with pytest.raises(Refusal, match=why):
            lab.install(wanted)
    assert files.hashes(venv) == before


def test_a_new_package_uses_the_engines_numpy(lab, venv, tmp_path):
    wheel(tmp_path / "wheels", "numpy", "99.0")
    wheel(tmp_path / "wheels", "counter", "1.0", "numpy")
    had = lab.environment.packages()["numpy"]
    assert lab.install("counter") == ["counter"] and lab.environment.packages()["numpy"] == had
    assert lab.install("numpy>=99") and lab.environment.packages()["numpy"] == "99.0"


def test_the_environment_is_built_again_when_its_base_changes(venv, tmp_path):
    Environment(tmp_path / "env", str(venv)).ensure()
    (tmp_path / "env/stale").touch()
    Environment(tmp_path / "env", str(venv / "bin/python")).ensure()
    assert (tmp_path / "env/stale").exists()
    put_in(venv, tmp_path / "wheels/heavy-2.0-py3-none-any.whl")
    assert Environment(tmp_path / "env", str(venv)).missing("heavy>=2") == [] and not (tmp_path / "env/stale").exists()


def test_a_study_runs_in_the_users_python(swarm, venv):
    swarm.model.script = small.script_with("experiment", {"experiments/roll.py": f"import heavy\n{small.ROLL}"})
    swarm.start(*UNATTENDED, "--python", "venv", code=0)
    receipt = json.loads(next(swarm.workspace.glob("results/receipts/*.json")).read_text())
    assert receipt["packages"]["heavy"] == "1.0+cuda"
    assert "It matches" in swarm.cli("verify", "--rerun", *UNCONFINED, code=0).stdout


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--python", "nowhere"], "cannot be run"),
        (["--python", "/bin/true"], "does not answer as a Python"),
        (["--mount", "no-such-tool"], "no program no-such-tool"),
        (["--mount", "~"], "holds your home folder"),
        (["--hf-cache"], "no Hugging Face cache"),
    ],
)
def test_what_cannot_be_used_is_said_before_a_run_is_made(swarm, flags, said):
    assert said in swarm.start(*flags, code=2).stderr and not swarm.root.exists()


def test_a_tool_and_the_model_cache_can_be_shown_without_the_token(lab, tmp_path, monkeypatch):
    files.write(tmp_path / "tool-1/bin/tool", '#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/../share/word"\n')
    files.write(tmp_path / "tool-1/share/word", "works\n")
    (tmp_path / "tool-1/bin/tool").chmod(0o755)
    files.write(tmp_path / "links/other", "")
    (tmp_path / "links/tool").symlink_to("../tool-1/bin/tool")
    files.write(tmp_path / "hf/hub/model", "weights\n")
    files.write(tmp_path / "hf/token", "made-up\n")
    monkeypatch.setenv("PATH", f"{tmp_path / 'links'}:{os.environ['PATH']}")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
    monkeypatch.delenv("HF_HUB_CACHE", raising=False)
    look = f"tool; cat $HF_HUB_CACHE/model {tmp_path}/hf/token; ls {tmp_path}/links; touch {tmp_path}/hf/hub/new"
    assert lab.execute(look, cwd=lab.run.data).stdout == ""
    lab.run.journal.append(ev.RunResumed(settings=Settings(mounts=["tool"], hf_cache=True)))
    assert lab.execute(look, cwd=lab.run.data).stdout == "works\nweights\ntool\n"
    assert not (tmp_path / "hf/hub/new").exists()
