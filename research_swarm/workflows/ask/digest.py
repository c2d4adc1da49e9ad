"""A turn without a model: search, fetch, and rank the passages that bear on the request."""

from research_swarm.checks.sources import store_of
from research_swarm.contracts.errors import Paused, Refusal, UserError
from research_swarm.contracts.evidence import Evidence, SourcedClaim
from research_swarm.engine.context import Context
from research_swarm.evidence import gather, rank_passages
from research_swarm.store import files
from research_swarm.workflows.ask.formats import Digest
from research_swarm.workflows.ask.thread import turn_of


def digest(context: Context) -> None:
    run, turn, store = context.run, turn_of(context.run, context.stage), store_of(context.run)
    try:
        # A follow-up often leaves its topic unsaid.
        found = gather(turn.request if turn.number == 1 else f"{turn.request} {context.objective}", store)
    except Refusal:
        raise UserError("The request holds no words to search for. Start again with a few on the topic.") from None
    run.record([f"workspace/sources/{name}" for name in store.all()], only_new=True)
    if not found.answered and not store.all():
        raise Paused(" ".join(["No search service answered, and no --source was given.", *found.notes]))
    for note in found.notes:
        run.notice(note)
    passages = rank_passages(turn.request, {name: store.text(name) for name in store.all()})
    claims = [
        SourcedClaim(id=f"Q{turn.number}_{rank}", source=p.source_id, text=f"Ranked {rank}.", quote=p.quote)
        for rank, p in enumerate(passages, 1)
    ]
    files.write(context.workspace / turn.evidence, Evidence(claims=claims).model_dump_json(indent=1))
    sources = store.all()
    places = {c.id: store.place(sources[p.source_id], p.start) for c, p in zip(claims, passages, strict=True)}
    searched = Digest(answered=found.answered, notes=found.notes, places=places)
    files.write(context.workspace / turn.path("digest.json"), searched.model_dump_json(indent=1))
