"""A model server on loopback that speaks enough of the OpenAI, Anthropic and Google APIs.

Tests start it in a thread, through the `server` fixture. Set `server.answer` to a function
from a `Request` to a text or an `Answer`; `server.requests` holds all that was asked.
`tests/loopback_batches.py` adds their batch APIs, as `server.batches`.
"""

import asyncio
import json
import re
import threading
import zlib
from dataclasses import dataclass, replace

from aiohttp import web

from tests.loopback_batches import Batches


@dataclass
class Request:
    api: str
    model: str
    messages: list[tuple[str, str]]
    body: dict
    key: str = ""
    tokens: int = 0
    """What the server reported for it; 0 if it was not answered."""

    @property
    def prompt(self):
        return self.messages[-1][1]

    @property
    def text(self):
        return "\n".join(text for _, text in self.messages)


@dataclass
class Answer:
    text: str = ""
    stop: str = "stop"
    """Or "length" or "content_filter"."""
    reasoning_tokens: int = 0
    status: int = 200
    error: str = "server_error"
    drop: bool = False
    refusal: bool = False
    body: dict | str | None = None
    """Sent as it is, in place of a reply or an error. A text is sent as HTML."""
    headers: dict | None = None
    """By default an error asks for a wait of 10 ms."""
    delay: float = 0
    tool: tuple[str, dict] | None = None
    """A tool to call, and its arguments. Only for OpenAI's chat completions."""
    model: str | None = None
    """The model that answers, if it is not the one that was asked for."""


def plausible(request):
    """A well-formed reply that depends on nothing but the request."""
    prompt, digest = request.prompt, zlib.crc32(request.text.encode())
    if "Final Answer: <" in prompt:
        offered = prompt.rpartition("Final Answer: <")[2].partition(">")[0]
        labels = offered.split(" | ") if " | " in offered else re.split(r", | or ", offered)
        labels = ["Author", "Other", "Nobody"] if "Everybody" in labels else labels
        return f"Confidence: 0.{digest % 5 + 5}\nFinal Answer: {labels[digest // 5 % len(labels)]}"
    if "Best summary: <" in prompt:
        return "It is the fullest.\nBest summary: 2"
    if "confirm in a sentence" in prompt:
        return "I take on this role."
    if "NO CHANGES" in prompt:
        return "NO CHANGES"
    reply = "I can't help with that." if digest % 2 else f"Here is what you asked for: {digest}."
    return f"Some thoughts.\nFinal Response:\n{reply}" if '"Final Response:"' in prompt else reply


def local_workers(sweep):
    """The workers of a sweep, which is a `psutil.Process`: those of its family that are online."""
    return [child for child in sweep.children(recursive=True) if child.net_connections("tcp")]


def _text(content):
    if isinstance(content, list):
        return "".join(part.get("text", "") for part in content)
    return content or ""


def _parse(path, body):
    if path.endswith("/messages"):
        system = [("system", _text(body["system"]))] if body.get("system") else []
        turns = [(m["role"], _text(m["content"])) for m in body["messages"]]
        return Request("anthropic", body["model"], system + turns, body)
    if "enerateContent" in path:
        system = body.get("systemInstruction")
        system = system or body.get("system_instruction")
        turns = [("system", _text(system["parts"]))] if system else []
        roles = {"model": "assistant", "user": "user"}
        turns += [(roles[c["role"]], _text(c["parts"])) for c in body["contents"]]
        return Request("google", path.rpartition("/")[2].partition(":")[0], turns, body)
    given = body["input"] if path.endswith("/responses") else body["messages"]
    turns = [(m["role"].replace("developer", "system"), _text(m.get("content"))) for m in given]
    return Request("responses" if "input" in body else "openai", body["model"], turns, body)


def _openai(request, answer, read, written):
    message = {"role": "assistant", "refusal" if answer.refusal else "content": answer.text}
    if answer.tool:
        function = {"name": answer.tool[0], "arguments": json.dumps(answer.tool[1])}
        message["tool_calls"] = [{"id": f"call{read}", "type": "function", "function": function}]
    usage = {
        "prompt_tokens": read,
        "completion_tokens": written,
        "total_tokens": read + written,
        "completion_tokens_details": {"reasoning_tokens": answer.reasoning_tokens},
    }
    choice = {"index": 0, "message": message, "finish_reason": answer.stop}
    head = {"id": "c", "object": "chat.completion", "created": 1, "model": request.model}
    if request.body.get("stream"):
        chunk = head | {"object": "chat.completion.chunk", "usage": usage}
        return [chunk | {"choices": [choice | {"delta": message}]}]
    return head | {"choices": [choice], "usage": usage}


def _responses(request, answer, read, written):
    part = {"type": "output_text", "text": answer.text, "annotations": []}
    message = {"type": "message", "id": "m", "role": "assistant", "status": "completed"}
    reason = {"length": "max_output_tokens", "content_filter": "content_filter"}.get(answer.stop)
    response = {
        "id": "r",
        "object": "response",
        "created_at": 1,
        "model": request.model,
        "status": "incomplete" if reason else "completed",
        "incomplete_details": reason and {"reason": reason},
        "output": [message | {"content": [part]}],
        "parallel_tool_calls": False,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": read,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": written,
            "output_tokens_details": {"reasoning_tokens": answer.reasoning_tokens},
            "total_tokens": read + written,
        },
    }
    if request.body.get("stream"):
        return [
            {"type": f"response.{step}", "response": response} for step in ("created", "completed")
        ]
    return response


def _anthropic(request, answer, read, written):
    stop = {"stop": "end_turn", "length": "max_tokens", "content_filter": "refusal"}[answer.stop]
    usage = {"input_tokens": read, "output_tokens": written}
    head = {
        "id": "m",
        "type": "message",
        "role": "assistant",
        "model": request.model,
        "usage": usage,
    }
    if not request.body.get("stream"):
        return head | {"content": [{"type": "text", "text": answer.text}], "stop_reason": stop}
    return [
        {"type": "message_start", "message": head | {"content": []}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {
            "type": "content_block_delta",
            "index": 0,
            "delta": {"type": "text_delta", "text": answer.text},
        },
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
        {"type": "message_stop"},
    ]


def _google(request, answer, read, written):
    stop = {"stop": "STOP", "length": "MAX_TOKENS", "content_filter": "SAFETY"}[answer.stop]
    content = {"role": "model", "parts": [{"text": answer.text}]}
    return {
        "candidates": [{"content": content, "finishReason": stop}],
        "modelVersion": request.model,
        "usageMetadata": {
            "promptTokenCount": read,
            "candidatesTokenCount": written - answer.reasoning_tokens,
            "thoughtsTokenCount": answer.reasoning_tokens,
            "totalTokenCount": read + written,
        },
    }


FORMATS = {"openai": _openai, "responses": _responses, "anthropic": _anthropic, "google": _google}


def _body(request, answer):
    """Make the response to a request, and bill it if it is a reply."""
    if answer.body is not None:
        return answer.body
    if answer.status != 200:
        names = {"type": answer.error, "code": answer.error}
        return {"error": {"message": answer.text or answer.error, **names}}
    read = len(request.text) // 4 + 3 * len(request.messages)
    written = len(answer.text) // 4 + 1 + answer.reasoning_tokens
    request.tokens = read + written
    answering = replace(request, model=answer.model) if answer.model else request
    return FORMATS[request.api](answering, answer, read, written)


class Server:
    def __init__(self, latency=0.0):
        self.answer = plausible
        self.latency = latency
        self.requests = []
        self.open = 0
        self.most_open = 0
        self.batches = Batches(self._answer_in_batch)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    @property
    def environment(self):
        """Points every SDK at this server."""
        return {
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "ANTHROPIC_BASE_URL": self.url,
            "GOOGLE_BASE_URL": self.url,
            **{f"{name}_API_KEY": "loopback-secret" for name in ("OPENAI", "ANTHROPIC", "GOOGLE")},
        }

    def stand_in(self, patch):
        """Have this process ask this server for every model, for as long as `patch` lasts."""
        for name, value in self.environment.items():
            patch.setenv(name, value)
        # Inspect keeps models by name, and would retry an earlier test's server for ever.
        patch.setattr("inspect_ai.model._model._models", {})

    @property
    def tokens(self):
        return sum(request.tokens for request in self.requests)

    def __enter__(self):
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *exception):
        asyncio.run_coroutine_threadsafe(self._stop(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _start(self):
        app = web.Application(client_max_size=2**26)
        app.add_routes(self.batches.routes)
        app.router.add_post("/{path:.*}", self._handle)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=512).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"

    async def _stop(self):
        await self._runner.cleanup()
        delayed = asyncio.all_tasks() - {asyncio.current_task()}
        for task in delayed:
            task.cancel()
        await asyncio.gather(*delayed, return_exceptions=True)

    def _answer_to(self, request):
        answer = self.answer(request)
        return Answer(answer) if isinstance(answer, str) else answer

    def _answer_in_batch(self, path, body):
        request = _parse(path, body)
        self.requests.append(request)
        answer = self._answer_to(request)
        return answer.status, _body(request, answer)

    async def _handle(self, http):
        try:
            body = await http.json()
        except ConnectionError:
            return web.Response(status=499)
        # Inspect's probe of whether the account may have reasoning summaries.
        if isinstance(body.get("input"), str):
            return web.Response(status=400)
        request = _parse(http.path, body)
        request.key = http.headers.get("Authorization", "")
        self.requests.append(request)
        self.open += 1
        self.most_open = max(self.most_open, self.open)
        try:
            answer = self._answer_to(request)
            await asyncio.sleep(self.latency + answer.delay)
        finally:
            self.open -= 1
        if answer.drop:
            if http.transport:
                http.transport.abort()
            return web.Response()
        reply = _body(request, answer)
        headers = {"retry-after-ms": "10"} if answer.headers is None else answer.headers
        if isinstance(reply, str):
            return web.Response(text=reply, status=answer.status, content_type="text/html")
        if answer.status != 200:
            return web.json_response(reply, status=answer.status, headers=headers)
        if "streamGenerate" in http.path:
            reply = [reply]
        if isinstance(reply, dict):
            return web.json_response(reply)
        events = [
            (f"event: {event['type']}\n" if "type" in event else "")
            + f"data: {json.dumps(event)}\n\n"
            for event in reply
        ]
        return web.Response(text="".join(events), content_type="text/event-stream")
