"""The settings of this project. A flag on the command line overrides a limit for one run."""

# An alias ("opus", "sonnet", "haiku") or a full model id.
DIRECTOR_MODEL = "opus"
READER_MODEL = "sonnet"
PLANNER_MODEL = "opus"
CODER_MODEL = "opus"
EXPERIMENTER_MODEL = "opus"
REVIEWER_MODEL = "sonnet"
EXPLORER_MODEL = "opus"
WRITER_MODEL = "opus"

# Relative to this file.
INPUT_DIR = "input"  # papers, in week_1/, week_2/, ...
OUTPUT_DIR = "output"  # runs
EXPERIMENTS_DIR = "experiments"  # metric searches

BUDGET = 25.0  # US dollars for one run, resumes included
MAX_ATTEMPTS = 3  # hand-ins that a stage may have refused before the run fails
REWORK_ROUNDS = 2  # returns to the code stage, for review findings and defects together
FOLLOW_UP_ROUNDS = 2  # looks that the experimenter gets at its results, each with the chance to add experiments
TIMEOUT = 1200.0  # seconds that the model may stay silent; a subagent is silent until its whole reply is written
MODEL_WAIT = 1800.0  # seconds for which an overload or a rate limit is waited out, before the run pauses
MODEL_RETRIES = 4  # of a request that fails in another way, before the run pauses
EXECUTION_TIMEOUT_S = 3600.0  # for one test run, or one experiment on one seed
EXECUTION_GRACE_S = 30.0  # from SIGTERM to the end of a job, in which it can save a checkpoint
EXECUTION_MEMORY_MB = 16384
EXECUTION_OUTPUT_KB = 1024  # of an execution's log
MUTATION_BUDGET_S = 60.0  # what a mutation check does not reach in this time is "not checked"

# Roles of your own in a stage, as {stage: {role: the folder that it writes}}. Define the role in agents/.
EXTRA_ROLES: dict[str, dict[str, str]] = {}

# Tools of your own, as {role: {server name: the Agent SDK's configuration of an MCP server}}.
MCP_SERVERS: dict[str, dict[str, dict[str, object]]] = {}
