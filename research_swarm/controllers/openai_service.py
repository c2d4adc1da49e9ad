"""A service with OpenAI's API, as Codex and OpenClaw use it, and what its failures mean."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from research_swarm.contracts.errors import Paused, UserError
from research_swarm.controllers.retries import readable
from research_swarm.controllers.variables import how_to_set, require_usable, value_of

KEY, ADDRESS = "OPENAI_API_KEY", "OPENAI_BASE_URL"


@dataclass(frozen=True)
class OpenAIService:
    url: str
    key: str = field(repr=False)
    model: str
    model_variable: str

    @classmethod
    def of(cls, program: str, model_variable: str, env: Mapping[str, str]) -> "OpenAIService":
        """The service that the environment names for a program. Raises `UserError` if it names none."""
        if not (key := value_of(KEY, env)):
            raise UserError(f"There is no key for {program}. {how_to_set(KEY)}")
        require_usable(KEY, ADDRESS, env)
        url = value_of(ADDRESS, env).rstrip("/") or "https://api.openai.com/v1"
        return cls(url, key, value_of(model_variable, env), model_variable)

    def quote(self, error: str) -> str:
        """The service's words about a failure, without the key, which some services repeat."""
        return readable(error.replace(self.key, "[key]"))

    def final_failure(self, status: int | None, detail: str) -> Exception | None:
        """Our error for a failure that sending the request again cannot mend."""
        if status == 401:
            return UserError(f"The model's service refused the key ({detail}). {how_to_set(KEY)}")
        if status == 402:
            return Paused(f"The account's allowance is spent ({detail}). Add credit or wait, then resume.")
        if status in (403, 404):
            cause = "denied access to the model" if status == 403 else "does not know the model or the address"
            fix = how_to_set(self.model_variable)
            return UserError(
                f"The model's service {cause} ({detail}). Check {KEY if status == 403 else ADDRESS}. {fix}"
            )
        return None
