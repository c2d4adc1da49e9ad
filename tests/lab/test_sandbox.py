import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from research_swarm.contracts.errors import Refusal
from research_swarm.lab import bubblewrap
from research_swarm.lab.access import Access
from research_swarm.lab.sandbox import Sandbox, find_sandbox
from tests.harness import needs_sandbox


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "work/out").mkdir(parents=True)
    return tmp_path / "work"


def test_only_the_given_folders_and_a_private_home_are_writable(lab, folder):
    places = ["out", ".", "$HOME", "$TMPDIR", "$DATA_DIR", "$VIRTUAL_ENV"]
    command = "; ".join(f"touch \"{place}/new\" && echo '{place}'" for place in places)
    done = lab.execute(command, cwd=folder, readable=[folder], writable=[folder / "out"])
    assert done.stdout.split() == ["out", "$HOME", "$TMPDIR"]
    assert (folder / "out/new").exists()


def test_the_journal_other_runs_and_other_folders_are_out_of_sight(lab, folder, tmp_path):
    secrets = [lab.run.private / "note", lab.run.root.parent / "other", tmp_path / "elsewhere", folder / ".env"]
    for path in [*secrets, lab.run.data / "points"]:
        path.write_text(f"[{path.name}]")
    names = " ".join(map(str, secrets))
    done = lab.execute(f"cat {names} $DATA_DIR/points", cwd=folder, readable=[folder], hidden=[folder / ".env"])
    assert done.stdout == "[points]"


@pytest.mark.parametrize("confined", [True, False])
def test_no_key_is_inherited(lab, folder, monkeypatch, confined):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up-key")
    lab.sandbox = lab.sandbox if confined else Sandbox("none")
    done = lab.execute("env", cwd=folder, readable=[folder])
    assert "DATA_DIR=" in done.stdout and "made-up-key" not in done.stdout


def test_the_network_is_off_unless_it_is_asked_for(lab, folder):
    asked = []
    lab.permit = asked.append
    with socket.create_server(("127.0.0.1", 0)) as server:
        command = f"echo > /dev/tcp/127.0.0.1/{server.getsockname()[1]}"
        reached = [lab.execute(command, cwd=folder, readable=[folder], network=on).ok for on in (False, True)]
    assert reached == [False, True] and asked == [f"{command}  # with network"]


def test_with_no_sandbox_every_command_is_asked(lab, folder):
    def refuse(command):
        raise Refusal("No.")

    lab.sandbox, lab.permit = Sandbox("none"), refuse
    with pytest.raises(Refusal):
        lab.execute("touch ran", cwd=folder)
    assert not (folder / "ran").exists()


def test_a_sandbox_that_does_not_confine_is_none(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.platform", "linux")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "not installed" in find_sandbox().problem
    (tmp_path / "bwrap").write_text(
        '#!/bin/sh\nwhile [ "$1" != --chdir ]; do shift; done\ncd "$2"; shift 3; exec "$@"\n'
    )
    (tmp_path / "bwrap").chmod(0o755)
    found = find_sandbox()
    assert found.kind == "none" and "a forbidden write succeeded" in found.problem


@pytest.mark.parametrize(
    ("leak", "cause"),
    [
        ("--share-net", "a connection"),
        ('--ro-bind "$2/../unlisted" "$2/../unlisted"', "a forbidden read"),
        ('--ro-bind "$2/hidden" "$2/hidden"', "a read in a hidden folder"),
    ],
)
@needs_sandbox
def test_a_sandbox_with_one_leak_is_none(tmp_path, monkeypatch, leak, cause):
    (tmp_path / "bwrap").write_text(
        '#!/bin/bash\nwhile [ "$1" != --chdir ]; do [ "$1 $2" = "--remount-ro /" ] && shift 2 && continue\n'
        f'flags+=("$1"); shift; done\nexec {shutil.which("bwrap")} "${{flags[@]}}" {leak} "$@"\n'
    )
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    assert f"({cause} succeeded)" in find_sandbox().problem


@needs_sandbox
def test_python_is_reached_through_a_link_in_the_user_s_home(tmp_path, monkeypatch):
    link, python = tmp_path / ".local/bin/python3", tmp_path / "venv/bin/python"
    for path, target in ((link, Path(sys.executable).resolve()), (python, link)):
        path.parent.mkdir(parents=True)
        path.symlink_to(target)
    monkeypatch.setattr("sys.executable", str(python))
    monkeypatch.setattr("sys.prefix", str(tmp_path / "venv"))
    assert find_sandbox().problem == ""


def test_output_by_name_and_here_documents_work(tmp_path):
    access = Access(cwd=tmp_path, home=tmp_path)
    argv = find_sandbox().wrap(["bash", "-c", "cat <(echo one) - >/dev/stderr <<END\ntwo\nEND"], access)
    assert subprocess.run(argv, capture_output=True, text=True).stderr == "one\ntwo\n"


def test_the_macos_profile_names_real_paths_and_puts_the_deeper_rule_last(tmp_path):
    work = tmp_path / 'é "work"'
    work.mkdir()
    (work / ".env").touch()
    (tmp_path / "link").symlink_to(work)
    readable, hidden = [work / ".env", tmp_path / "link"], [work / ".env", tmp_path]
    access = Access(cwd=work, home=work / "home", readable=readable, hidden=hidden)

    argv = Sandbox("sandbox-exec").wrap(["true"], access)

    profile, quoted = argv[argv.index("-p") + 1], f'{tmp_path}/é \\"work\\"'
    assert [line for line in profile.splitlines() if str(tmp_path) in line and " file-read-data" in line] == [
        f'(deny file-read-data file-write* (subpath "{tmp_path}"))',
        f'(allow file-read* file-read-data (subpath "{quoted}"))',
        f'(allow file-read* file-read-data (subpath "{quoted}/.env"))',
        f'(allow file-read* file-read-data file-write* (subpath "{quoted}/home"))',
        f'(deny file-read-data file-write* (subpath "{quoted}/.env"))',
    ]
    assert profile.count("(") == profile.count(")") and "(remote ip" not in profile


@pytest.mark.parametrize("network", [True, False])
def test_the_certificates_that_the_environment_names_come_with_the_network(sandbox, folder, monkeypatch, network):
    company = folder.parent / "company"
    (company / "hashed").mkdir(parents=True)
    for name in ("root.pem", "other.pem", "private.key"):
        (company / name).write_text(f"[{name}]")
    (company / "link.pem").symlink_to("root.pem")
    (company / "hashed/0a1b2c3d.0").symlink_to(company / "other.pem")
    monkeypatch.chdir(company)
    named = {"SSL_CERT_FILE": "link.pem", "SSL_CERT_DIR": "hashed", "CURL_CA_BUNDLE": "gone", "PIP_CERT": "/"}
    for name, value in named.items():
        monkeypatch.setenv(name, value)
    command = f'cat "$SSL_CERT_FILE" "$SSL_CERT_DIR/0a1b2c3d.0" {company}/private.key; echo'
    access = Access(cwd=folder, home=folder / "home", readable=[folder], network=network)

    done = subprocess.run(sandbox.wrap(["sh", "-c", command], access), capture_output=True, text=True)

    assert done.stdout == ("[root.pem][other.pem]\n" if network else "\n")


def test_the_advice_fits_the_machine(tmp_path):
    assert "sysctl" in bubblewrap.advice(tmp_path)
    (tmp_path / "proc/sys/kernel").mkdir(parents=True)
    (tmp_path / "proc/sys/kernel/apparmor_restrict_unprivileged_userns").write_text("1\n")
    assert "AppArmor profile" in bubblewrap.advice(tmp_path)
    (tmp_path / ".dockerenv").touch()
    assert "--security-opt" in bubblewrap.advice(tmp_path) and "profile" not in bubblewrap.advice(tmp_path)
