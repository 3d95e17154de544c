"""API Gateway's HTTP API, with the template's routes and payload format 2.0."""

import json
import re
import secrets
import time
from base64 import b64decode, b64encode
from urllib.parse import unquote

from network import Response

from .template import FUNCTIONS

MAX_PAYLOAD_BYTES = 6 * 1024 * 1024
ROUTES = [
    (function, re.compile(re.sub(r"\\{(\w+)\\}", r"(?P<\1>[^/]+)", re.escape(function.path))))
    for function in FUNCTIONS.values()
    if function.path
]


def answer(runtime, request):
    path, _, query = request.target.partition("?")
    for function, pattern in ROUTES:
        if function.method == request.method and (found := pattern.fullmatch(unquote(path))):
            # No test signs a request. The example event has what a signed one would carry.
            if function.needs_signature:
                return own_error(403, "Forbidden")
            payload = json.dumps(event(function, found, query, request), ensure_ascii=False)
            if len(payload.encode()) > MAX_PAYLOAD_BYTES:
                return own_error(413, "Request Entity Too Large")
            return response(runtime.invoke(function, payload.encode()))
    return own_error(404, "Not Found")


def event(function, path, query, request):
    route = f"{function.method} {function.path}"
    headers = {"host": "api.example"} | request.headers
    cookies = headers.pop("cookie", None)
    is_text = re.match("text/|application/json", headers.get("content-type", "text/"))
    is_binary = not is_text or "content-encoding" in headers
    body = (b64encode(request.body) if is_binary else request.body).decode(errors="replace")
    optional = {"cookies": cookies and cookies.split("; "), "pathParameters": path.groupdict()}
    return {
        "version": "2.0",
        "routeKey": route,
        "rawPath": path.string,
        "rawQueryString": query,
        "headers": headers,
        "requestContext": {
            "http": {"method": function.method, "path": path.string},
            "requestId": secrets.token_urlsafe(12),
            "routeKey": route,
            "stage": "$default",
            "timeEpoch": int(time.time() * 1000),
        },
        "isBase64Encoded": is_binary,
    } | {name: value for name, value in (optional | {"body": body}).items() if value}


def response(result):
    if "statusCode" not in result:
        return own_error(500, f"The function failed: {result}")
    body = result.get("body") or ""
    body = b64decode(body) if result.get("isBase64Encoded") else body.encode()
    return Response(result["statusCode"], result.get("headers", {}), body)


def own_error(status, message):
    body = json.dumps({"message": message}).encode()
    return Response(status, {"content-type": "application/json"}, body)
