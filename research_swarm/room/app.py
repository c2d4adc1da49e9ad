"""The routes of the room, which its page calls."""

import html
import json
import re
from collections.abc import Callable
from pathlib import Path
from string import Template

from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.types import ASGIApp

from research_swarm.contracts.errors import UserError
from research_swarm.papers.files import MAX_BYTES, MAX_PAPERS
from research_swarm.room import files, jobs, starting, steering, stream, timeline, views
from research_swarm.room.guard import RequestGuard
from research_swarm.room.run_list import RunList
from research_swarm.store.handins import explain
from research_swarm.store.run import Run
from research_swarm.workflows import BUILT_IN, find_built_in
from research_swarm.workflows.optimize.view import SearchView

_HERE = Path(__file__).parent
_STATIC = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_MAX_COMMAND_BYTES = 2 * 2**20


def application(run_list: RunList, token: str, uploads: Path) -> ASGIApp:
    routes = _routes()
    mount = Mount(f"/{token}", routes=routes)
    for route in (mount, *routes):  # a file's name may hold a newline, which Starlette's own patterns stop at
        route.path_regex = re.compile(route.path_regex.pattern, re.DOTALL)
    app = Starlette(
        routes=[Route("/", _page), mount],
        exception_handlers=dict.fromkeys((UserError, ValidationError, ClientDisconnect), _refusal),
    )
    app.state.run_list, app.state.token, app.state.uploads = run_list, token, uploads
    return RequestGuard(app, token)


def _routes() -> list[Route | Mount]:
    def of_run(path: str, view: Callable[[Run, Request], object]) -> Route:
        return Route(f"/runs/{{key}}/{path}", _reading(view))

    return [
        Route("/static/{name}", _static),
        Route("/stream", _stream),
        Route("/uploads", _upload, methods=["POST"]),
        Route("/runs", lambda request: _json(_run_list(request).refresh())),
        Route("/runs", _start, methods=["POST"], max_body_size=_MAX_COMMAND_BYTES),
        Route("/runs/{key}/commands", _command, methods=["POST"], max_body_size=_MAX_COMMAND_BYTES),
        of_run("history", _history),
        of_run("gates/{question:int}", _gate),
        of_run("parts", lambda run, _: views.sections([views.parts(run)])),
        of_run("changes", _changes),
        of_run("jobs", lambda run, request: jobs.overview(run, request.query_params.get("job", ""))),
        of_run("compare/{other}", _compare),
        of_run("trials/{trial:int}", lambda run, request: SearchView(run).trial(request.path_params["trial"])),
        of_run("browse/{name:path}", _browse),
        of_run("files/{name:path}", _file),
    ]


def _reading(view: Callable[[Run, Request], object]) -> Callable[[Request], Response]:
    def endpoint(request: Request) -> Response:
        with _run_list(request).open(request.path_params["key"]) as run:
            found = view(run, request)
        return found if isinstance(found, Response) else _json(found)

    return endpoint


def _page(request: Request) -> Response:
    base = f"/{request.app.state.token}"
    # Named in the page, the modules load side by side instead of one level of imports after another.
    modules = sorted(path.name for path in (_HERE / "static").glob("*.js"))
    first = _run_list(request).first()
    _run_list(request).recheck()
    return HTMLResponse(
        Template((_HERE / "page.html").read_text(encoding="utf-8")).substitute(
            base=base,
            modules="\n".join(f'<link rel="modulepreload" href="{base}/static/{name}">' for name in modules),
            first=html.escape(first),
            workflows="".join(
                f'<option value="{name}" data-study="{int(own.is_study)}">{html.escape(own.label)}</option>'
                for name, own in BUILT_IN.items()
                if own.label
            ),
            max_bytes=MAX_BYTES,
            max_papers=MAX_PAPERS,
        )
    )


async def _static(request: Request) -> Response:
    """Read in place: the files are tiny, and `StaticFiles` would make several trips to a thread for each."""
    path = _HERE / "static" / request.path_params["name"]
    if path.suffix not in _STATIC or not path.is_file():
        raise HTTPException(404)
    return Response(path.read_bytes(), media_type=_STATIC[path.suffix])


async def _stream(request: Request) -> Response:
    after = _place(request.headers.get("last-event-id") or request.query_params.get("after"))
    messages = stream.messages(_run_list(request), request.query_params.get("run"), after)
    return StreamingResponse(messages, media_type="text/event-stream")


def _history(run: Run, request: Request) -> object:
    before = _place(request.query_params.get("before")) or run.state.seq + 1
    return timeline.history(run, before, request.query_params.get("agent"))


def _browse(run: Run, request: Request) -> object:
    return files.describe(run.root, request.path_params["name"], _place(request.query_params.get("skip")) or 0)


def _file(run: Run, request: Request) -> object:
    return files.send(run.root, request.path_params["name"], framed=request.headers.get("sec-fetch-dest") == "iframe")


def _gate(run: Run, request: Request) -> object:
    if question := run.state.questions.get(request.path_params["question"]):
        return views.sections(question.sections)
    raise HTTPException(404, "This gate has been answered.")


def _changes(run: Run, _: Request) -> object:
    workflow = find_built_in(run.state.settings)
    return workflow.diff(run) if workflow and workflow.diff else None


def _compare(run: Run, request: Request) -> object:
    from research_swarm.api.compare import compare

    with _run_list(request).open(request.path_params["other"]) as other:
        return [section.model_dump() for section in compare(other, run)]


async def _upload(request: Request) -> Response:
    return _json(await starting.receive(request, request.app.state.uploads))


async def _start(request: Request) -> Response:
    run_list, form = _run_list(request), starting.NewRun.model_validate_json(await request.body())
    uploads = request.app.state.uploads
    if form.from_run:
        with run_list.open(form.from_run) as earlier:
            form = form.model_copy(update={"from_run": str(earlier.root)})
    folder = await run_in_threadpool(starting.create, run_list.project, run_list.runs_dir, uploads, form)
    if await request.is_disconnected():  # the form was cancelled
        await run_in_threadpool(starting.discard, folder)
    elif not form.paused:
        with Run(folder) as run:
            await run_in_threadpool(steering.resume, run_list.project, run, [])
    return _json(run_list.key(folder))


async def _command(request: Request) -> Response:
    run_list, command = _run_list(request), steering.parse(await request.body())

    def apply() -> str | None:
        with run_list.open(request.path_params["key"]) as run:
            return command.apply(run_list.project, run)

    return _json(await run_in_threadpool(apply))


def _run_list(request: Request) -> RunList:
    run_list: RunList = request.app.state.run_list
    return run_list


def _place(text: str | None) -> int | None:
    if text and not (text.isdecimal() and len(text) < 18):
        raise UserError(f"{text[:40]!r} is not a place in the journal or in a list.")
    return int(text) if text else None


def _json(data: object) -> Response:
    return Response(json.dumps(data), media_type="application/json")


def _refusal(_: Request, error: Exception) -> Response:
    message = f"That is not valid ({explain(error)})." if isinstance(error, ValidationError) else str(error)
    return PlainTextResponse(message.encode(errors="replace"), 400)
