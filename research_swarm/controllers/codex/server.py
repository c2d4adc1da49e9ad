"""Starts the app-server.

It holds the key and talks to the model, and has no way of its own to touch the machine: its only environment is an
exec-server inside our sandbox. So whatever is approved, a command or a patch has the role's rights and no more.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from openai_codex.client import CodexClient, CodexConfig
from openai_codex.models import Notification

from research_swarm.controllers.launcher import Launcher
from research_swarm.controllers.openai_service import OpenAIService
from research_swarm.controllers.sequential import RoleTask
from research_swarm.store.files import digest

Params = dict[str, Any]

_FEATURES_OFF = (
    "apps", "goals", "hooks", "image_generation", "multi_agent", "plugins", "shell_snapshot", "sleep_tool",
    "tool_suggest", "unbounded_connection_retries",
    "unified_exec_tty",  # what is typed into a terminal would never be put to the user
)  # fmt: skip
_SETTINGS: Params = {
    "model_provider": "swarm",
    "model_providers.swarm.name": "swarm",
    "model_providers.swarm.wire_api": "responses",
    "model_providers.swarm.env_key": "OPENAI_API_KEY",
    "model_providers.swarm.request_max_retries": 0,  # these are silent, and the stream's are reported
    "agents.enabled": False,
    "allow_login_shell": False,  # a login shell would reset the PATH to the run's environment
    "analytics.enabled": False,
    "check_for_update_on_startup": False,
    "include_collaboration_mode_instructions": False,
    "include_permissions_instructions": False,  # they would say that nothing is confined
    "project_doc_max_bytes": 0,
    "project_root_markers": [],  # or the settings of a repository above the run would be read
    "skills.bundled.enabled": False,
    "skills.include_instructions": False,
    "tools.experimental_request_user_input.enabled": False,
    "web_search": "disabled",
    **{f"features.{name}": False for name in _FEATURES_OFF},
}


class Client(CodexClient):
    """Hands over notifications and requests on one thread, in the order sent.

    The SDK queues notifications apart from requests, yet a request to approve a patch does not name its files.
    Only the notification before it does.
    """

    def __init__(
        self, config: CodexConfig, notified: Callable[[str, Params], None], answer: Callable[[str, Params], Params]
    ) -> None:
        super().__init__(config, lambda method, params: answer(method, params or {}))
        self._notified = notified

    def _coerce_notification(self, method: str, params: object) -> Notification:
        self._notified(method, params if isinstance(params, dict) else {})
        return super()._coerce_notification(method, params)


@contextmanager
def serving(
    task: RoleTask,
    program: Path,
    service: OpenAIService,
    notified: Callable[[str, Params], None],
    answer: Callable[[str, Params], Params],
) -> Iterator[Client]:
    """A server for one task, so that no command is still running when the stage is checked."""
    context = task.turn.context
    # Codex finds a conversation by its absolute path, so a copy of the run would write into the original's.
    home = context.run.private / "codex" / digest(str(context.run.root))[:8] / task.agent
    home.mkdir(parents=True, exist_ok=True)
    first, *rest = context.lab.sandbox.wrap([str(program), "exec-server", "--listen", "stdio"], task.access)
    environments = home / "environments.toml"
    environments.write_text(
        'default = "sandbox"\ninclude_local = false\n'
        f'[[environments]]\nid = "sandbox"\nprogram = {_toml(first)}\nargs = {_toml(rest)}\n',
        encoding="utf-8",
    )
    settings = _SETTINGS | {
        "model_providers.swarm.base_url": service.url,
        "model_providers.swarm.stream_max_retries": context.settings.model_retries,
        # Later than our own limit, but that one rests while a command runs in the background.
        "model_providers.swarm.stream_idle_timeout_ms": int(context.settings.timeout * 1000) + 5000,
    }
    launcher = Launcher(program)
    config = CodexConfig(
        codex_bin=str(launcher.path),
        config_overrides=tuple(f"{name}={_toml(value)}" for name, value in settings.items()),
        cwd=str(home),
        env={**task.turn.env, "CODEX_HOME": str(home), "HOME": str(home), "OPENAI_API_KEY": service.key},
    )
    client = Client(config, notified, answer)
    try:
        client.start()
        yield client
    finally:
        with suppress(BrokenPipeError):  # it has died already
            client.close()
        launcher.stop()
        environments.unlink(missing_ok=True)  # it may name a proxy, with its password


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
