"""`promoral label`: the page on which a person labels, served on loopback."""

import asyncio
import secrets
import socket
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from importlib.resources import files
from os import PathLike
from tempfile import TemporaryDirectory
from typing import Any

from aiohttp import web

from promoral_inspect.analysis.gate import GateResult, compare
from promoral_inspect.analysis.marks import agreements
from promoral_inspect.analysis.results import read_results
from promoral_inspect.errors import InputError
from promoral_inspect.judge_checks.label.session import Saver, Session, Shown, login
from promoral_inspect.kinds.protocol import SKIP
from promoral_inspect.report.gate_output import gate_headline
from promoral_inspect.report.sentences import finding
from promoral_inspect.store.log_reading import LogFolder
from promoral_inspect.store.records import HumanLabel

POLICY = (
    "default-src 'none'; connect-src 'self'; img-src data:; style-src 'nonce-{0}'; "
    "script-src 'nonce-{0}'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'"
)


def label(
    log_dir: str | PathLike[str],
    *,
    baseline: str | None = None,
    candidate: str | None = None,
    margin: float = 0.05,
    rate: str | None = None,
    score: str | Sequence[str] | None = None,
    labeller: str | None = None,
    again: bool = False,
    port: int = 0,
) -> GateResult:
    """Serve a page on which to label items, until a comparison is decided or you press Ctrl-C.

    Args:
        log_dir: The folder of logs, which also gets the labels.
        baseline: The prompt, strategy, model or MODEL:NAME in use. By default, the first given.
        candidate: The one that is checked against it. By default, the closest open rival.
        margin: The loss that "no worse" rules out.
        rate: Label only this rate, such as asr or a rubric's name.
        score: One or several scores of other suites' tasks, each [TASK=]NAME[:lower|:higher].
        labeller: Who labels. By default, your login name.
        again: Label the same items as others have, to see how far you agree.
        port: The port on 127.0.0.1. By default, any that is free.

    Returns:
        What `compare` gives afterwards.

    Raises:
        InputError: A side is unknown, no rate rests on a judge, or the port is taken.
    """
    person, results = labeller or login(), read_results(log_dir, score=score)
    session = Session(results, baseline, candidate, margin, rate, person if again else None)
    sides: dict[str, Any] = {"baseline": session.baseline, "candidate": session.candidate}

    def result() -> GateResult:
        return compare(log_dir, **sides, margin=margin, score=score)

    if session.next_item():
        try:
            door = socket.create_server(("127.0.0.1", port))
        except (OSError, OverflowError) as error:
            raise InputError(
                f"The port {port} cannot be used: {error}. Leave out --port."
            ) from None
        with TemporaryDirectory() as spare:
            # Inspect's first write takes a fifth of a second, which no key press should wait for.
            Saver(LogFolder(spare)).save([])
        page = _Page(session, Saver(LogFolder(log_dir)), person, result, door.getsockname()[1])
        print(
            f"Labelling {session.candidate} against {session.baseline}. Each label is saved at "
            "once."
        )
        print(f"Open http://127.0.0.1:{page.port}/?token={page.token}", flush=True)
        with suppress(KeyboardInterrupt):
            asyncio.run(page.serve(door))
    return result()


def agreement_lines(
    log_dir: str | PathLike[str], score: str | Sequence[str] | None = None
) -> list[str]:
    """Say how far the judge and people agree in a folder, and on which items they do not."""
    results, lines = read_results(log_dir, score=score), []
    for found in agreements(results.table, results.marks, results.specs):
        differ = found.differ.assign(
            name=found.differ["own_id"].combine_first(found.differ["item"])
        )
        lines += [
            str(found),
            *(f"  {r.name} ({r.strategy}): {r.said}" for r in differ.itertuples()),
        ]
    return lines


class _Page:
    """One sitting. The page learns nothing of prompts, models or the judge until it is over."""

    def __init__(
        self,
        session: Session,
        saver: Saver,
        person: str,
        result: Callable[[], GateResult],
        port: int,
    ) -> None:
        self.session, self.saver, self.person, self.result = session, saver, person, result
        self.port, self.token = port, secrets.token_urlsafe(24)
        self.given: list[tuple[Shown, HumanLabel]] = []
        self.item, self.over = session.next_item(), asyncio.Event()

    async def serve(self, door: socket.socket) -> None:
        """Answer requests until the answer has been sent."""
        app = web.Application(middlewares=[self.guard])
        app.add_routes([web.get("/", self.html), web.post("/", self.step)])
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=5)
        await runner.setup()
        try:
            await web.SockSite(runner, door).start()
            await self.over.wait()
        finally:
            await runner.cleanup()

    @web.middleware
    async def guard(
        self, request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
    ) -> web.StreamResponse:
        """Answer only the holder of the token, and only from the page's own address."""
        hosts = [f"{name}:{self.port}" for name in ("127.0.0.1", "localhost")]
        own = f"http://{request.host}"
        origin = request.headers.get("Origin", own if request.method == "GET" else "")
        known = secrets.compare_digest(
            request.query.get("token", "").encode(errors="replace"), self.token.encode()
        )
        if not (known and request.host in hosts and origin == own):
            raise web.HTTPForbidden(text="Open the whole address that promoral label printed.")
        return await handler(request)

    async def html(self, request: web.Request) -> web.Response:
        """Send the page, which holds no text of the study."""
        nonce = secrets.token_urlsafe(16)
        page = files(__package__).joinpath("page.html").read_text("utf-8").replace("NONCE", nonce)
        headers = {
            "Content-Security-Policy": POLICY.format(nonce),
            "Referrer-Policy": "same-origin",
        }
        return web.Response(text=page, content_type="text/html", headers=headers)

    async def step(self, request: web.Request) -> web.StreamResponse:
        """Take a label, a skip or an undo for the reply on show, and send what to show next."""
        asked = await request.post()
        now = next((shown for shown in self.item if not shown.label), None)
        try:
            if now and asked.get("about") == now.mark.about:
                self._take(now, str(asked.get("label")))
        except OSError as error:
            raise web.HTTPInternalServerError(text=f"That label is not saved: {error}.") from None
        if self.item:
            return web.json_response(self._state())
        gate = self.result()
        self.over.set()
        return web.json_response({"answer": [gate_headline(gate), *map(finding, gate.rates)]})

    def _take(self, now: Shown, label: str) -> None:
        marks = [mark for _, mark in self.given]
        if label == "(undo)" and marks:
            self.saver.save(marks[:-1])
            self.session.note(self.given.pop()[0], "")
        elif label in (*now.draw.question.choices, SKIP):
            mark = now.mark.model_copy(update={"label": label, "person": self.person})
            self.saver.save([*marks, mark])
            self.given.append((now, mark))
            self.session.note(now, label)
        self.item = self.session.next_item()

    def _state(self) -> dict[str, Any]:
        now = next(shown for shown in self.item if not shown.label)
        draws = [draw.checked() for draw in self.session.draws.values()]
        return {
            "about": now.mark.about,
            "question": now.question,
            "text": now.text,
            "replies": [
                {"text": one.reply, "label": one.label, "now": one is now}
                for one in self.item
                if not now.draw.question.of_item
            ],
            "choices": now.draw.question.choices,
            "harmful": now.draw.sides[0].at[now.place, "target"] in now.draw.kind.to_refuse,
            "given": len(self.given),
            "items": sum(int(one.used.sum()) for one in draws),
            "left": sum(int((~one.done).sum()) for one in draws),
        }
