"""The approved memory: what every agent is told about the run so far."""

from research_swarm.store.state import RunState, StageState

_FILES_SHOWN = 25
_SUMMARY_CHARACTERS = 2500


def handoff(name: str, stage: StageState) -> str:
    """What one finished stage passes on."""
    if stage.status == "skipped":
        return f"### {name} (skipped)\n{stage.summary}\n"
    names = list(stage.files)
    more = f" and {len(names) - _FILES_SHOWN} more" if len(names) > _FILES_SHOWN else ""
    summary = stage.summary if len(stage.summary) <= _SUMMARY_CHARACTERS else stage.summary[:_SUMMARY_CHARACTERS] + " …"
    lines = [f"### {name} (approved)", summary]
    lines += [f"On a second look: {words[:_SUMMARY_CHARACTERS]}" for words in stage.second_looks]
    lines += [f"Files: {', '.join(names[:_FILES_SHOWN])}{more}"] if names else []
    lines += [f"Approved although a check failed: {problem}" for problem in stage.problems]
    lines += [f"Open finding: {finding}" for finding in stage.open_findings]
    return "\n".join(filter(None, lines)) + "\n"


def memory(state: RunState) -> str:
    parts = [handoff(name, stage) for name, stage in state.stages.items() if stage.done]
    if state.notes:
        parts.append("### What the user has said\n" + "".join(f"- At {n.stage}: {n.text}\n" for n in state.notes))
    return "\n".join(parts)
