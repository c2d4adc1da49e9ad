"""What a brief says of the machine: its cores, GPUs and packages."""

from collections import Counter

from research_swarm.contracts.errors import listing
from research_swarm.engine.context import Context
from research_swarm.lab.executors import executor_name
from research_swarm.lab.executors.slurm_commands import gpus_on_offer
from research_swarm.lab.hardware import Needs, gpus, this_machine
from research_swarm.lab.mounts import cached_models

_WELL_KNOWN = ("numpy", "scipy", "matplotlib", "scikit-learn", "pandas", "torch", "torchvision", "jax", "tensorflow",
               "transformers", "datasets")  # fmt: skip


def machine(context: Context) -> str:
    return f"{_hardware(context)} {_packages(context)}"


def _hardware(context: Context) -> str:
    here, settings = this_machine(), context.settings
    cards = "; ".join(f"{count} x {name}" for name, count in Counter(gpus().values()).items()) or "no GPU"
    text = f"This machine has {here.cpus:g} CPU cores, {here.memory_gb:.0f} GB of memory and {cards}."
    if (executor := executor_name(settings)) == "local":
        return text
    usual = Needs(settings.cpus, 0, settings.gpus)
    offer = f" Its partitions have these GPUs: {gpus_on_offer()}." if executor == "slurm" else ""
    return f"{text} It runs tests and tries. Jobs run on a cluster, each with {usual} or its `resources`.{offer}"


def _packages(context: Context) -> str:
    """What can be imported: all that the user's environment has, or the engine's that are meant for studies."""
    environment, cache = context.lab.environment, cached_models(context.settings)
    found = environment.packages()
    names = [name for name in _WELL_KNOWN if name in found]
    if environment.base.is_users:
        names += [name for name in found if name not in (*names, "python") and not name.startswith("nvidia-")]
    have = listing((f"{name} {found[name]}" for name in names), 80)
    models = f" The Hugging Face cache is read-only, and has: {listing(cache, 40)}." * bool(context.settings.hf_cache)
    return f"Python {found['python']} has: {have}.{models}"
