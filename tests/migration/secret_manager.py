"""Secret Manager's two calls, as its REST reference describes them, with a secret to a page."""

import base64
import json
import re
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlsplit

import google_crc32c

from network import Response, serving


def reply(status, body):
    return Response(status, {"retry-after": "0"}, json.dumps(body).encode())


class SecretManager:
    def __init__(self):
        # The latest version's bytes, or None if that is disabled.
        self.secrets, self.url = {}, None
        self.accepts = lambda token: token == "owner"
        self.fault, self.damage = lambda: None, lambda value: value

    def answer(self, request):
        url = urlsplit(request.target)
        path = re.fullmatch(
            r"/v1/projects/garden/secrets(?:/([\w-]+)/versions/latest:access)?", url.path
        )
        if not self.accepts(request.headers.get("authorization", "").removeprefix("Bearer ")):
            return reply(401, {"error": {"message": "The token has expired."}})
        if status := self.fault() or (None if path else 404):
            return reply(status, {})
        if not path[1]:
            # Every other page is empty.
            page = int(dict(parse_qsl(url.query)).get("pageToken", 0))
            names = sorted(self.secrets)[page // 2 :][: page % 2]
            listed = (
                {"secrets": [{"name": f"projects/123/secrets/{it}"} for it in names]}
                if names
                else {}
            )
            is_last = page + 1 >= 2 * len(self.secrets)
            return reply(200, listed | ({} if is_last else {"nextPageToken": str(page + 1)}))
        if (value := self.secrets[path[1]]) is None:
            return reply(400, {"error": {"message": "The version is in DISABLED state."}})
        data = {"data": base64.b64encode(self.damage(value)).decode()} if value else {}
        return reply(200, {"payload": data | {"dataCrc32c": str(google_crc32c.value(value))}})


@contextmanager
def serving_secrets():
    manager = SecretManager()
    with serving(manager.answer) as manager.url:
        yield manager
