"""The batch APIs of OpenAI, Anthropic and Google, as far as their SDKs need them."""

import json
import time
from datetime import UTC, datetime

from aiohttp import web


def _lines(data):
    return [json.loads(line) for line in data.splitlines() if line.strip()]


def _jsonl(rows):
    return web.Response(body="".join(json.dumps(row) + "\n" for row in rows).encode())


class Batches:
    """A batch is answered and billed when it is created, and ends unless `held` says otherwise."""

    def __init__(self, answer):
        self._answer = answer
        self._files, self._results = [], []
        self.held = lambda number: False
        self.downloadable = lambda number: True
        self.errors = None
        """With these, OpenAI fails each batch as a whole."""
        self.refusal = None
        """The status with which new batches are refused."""
        self.routes = [
            web.post("/v1/files", self._openai_upload),
            web.post("/v1/batches", self._openai_create),
            web.get("/v1/batches/{n}", self._openai_state),
            web.get("/v1/files/{n}/content", self._download),
            web.post("/v1/messages/batches", self._anthropic_create),
            web.get("/v1/messages/batches/{n}", self._anthropic_state),
            web.post("/upload/v1beta/files", self._google_announce),
            web.post("/upload/data", self._google_upload),
            web.post("/v1beta/models/{model}:batchGenerateContent", self._google_create),
            web.get("/v1beta/batches/{n}", self._google_state),
            web.get("/v1beta/files/{n}:download", self._download),
        ]

    @property
    def sizes(self):
        """The number of requests in each batch so far."""
        return [len(rows) for rows in self._results]

    def _create(self, rows):
        if self.refusal:
            error = json.dumps({"error": {"message": "No batches today."}})
            raise self.refusal(text=error, content_type="application/json")
        self._results.append(list(rows))
        return len(self._results) - 1

    async def _download(self, http):
        if not self.downloadable(int(http.match_info["n"])):
            raise web.HTTPNotFound
        return _jsonl(self._results[int(http.match_info["n"])])

    async def _openai_upload(self, http):
        self._files.append(_lines((await http.post())["file"].file.read()))
        return web.json_response({"id": str(len(self._files) - 1), "object": "file"})

    async def _openai_create(self, http):
        def result(line):
            status, body = self._answer(line["url"], line["body"])
            return {
                "custom_id": line["custom_id"],
                "response": {"status_code": status, "body": body},
            }

        lines = self._files[int((await http.json())["input_file_id"])]
        return web.json_response({"id": str(self._create(map(result, lines)))})

    async def _openai_state(self, http):
        n = http.match_info["n"]
        ended = {"status": "completed", "output_file_id": n}
        ended = {"status": "failed", "errors": {"data": self.errors}} if self.errors else ended
        state = {"status": "in_progress"} if self.held(int(n)) else ended
        return web.json_response({"id": n, "created_at": int(time.time())} | state)

    async def _anthropic_create(self, http):
        def result(line):
            status, body = self._answer("/messages", line["params"])
            kind, key = ("succeeded", "message") if status == 200 else ("errored", "error")
            return {"custom_id": line["custom_id"], "result": {"type": kind, key: body}}

        number = self._create(map(result, (await http.json())["requests"]))
        return web.json_response({"id": str(number)})

    async def _anthropic_state(self, http):
        n = http.match_info["n"]
        counts = dict.fromkeys(("processing", "succeeded", "errored", "canceled", "expired"), 0)
        state = {
            "id": n,
            "created_at": datetime.now(UTC).isoformat(),
            "processing_status": "in_progress" if self.held(int(n)) else "ended",
            "request_counts": counts,
            "results_url": str(http.url.with_path(f"/v1/files/{n}/content")),
        }
        return web.json_response(state)

    async def _google_announce(self, http):
        url = str(http.url.with_path("/upload/data"))
        return web.json_response({}, headers={"x-goog-upload-url": url})

    async def _google_upload(self, http):
        self._files.append(_lines(await http.read()))
        file = {"name": f"files/{len(self._files) - 1}"}
        return web.json_response({"file": file}, headers={"x-goog-upload-status": "final"})

    async def _google_create(self, http):
        def result(line):
            path = f"/{http.match_info['model']}:generateContent"
            status, body = self._answer(path, line["request"])
            error = {"error": body.get("error", {}) | {"code": status}}
            error["error"].pop("type", None)
            return {"key": line["key"]} | ({"response": body} if status == 200 else error)

        name = (await http.json())["batch"]["inputConfig"]["fileName"]
        number = self._create(map(result, self._files[int(name.removeprefix("files/"))]))
        return web.json_response({"name": f"batches/{number}"})

    async def _google_state(self, http):
        n = http.match_info["n"]
        ended = {"state": "BATCH_STATE_SUCCEEDED", "output": {"responsesFile": f"files/{n}"}}
        state = {"state": "BATCH_STATE_RUNNING"} if self.held(int(n)) else ended
        return web.json_response({"name": f"batches/{n}", "metadata": state})
