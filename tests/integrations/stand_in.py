"""An object store on loopback that speaks just enough of S3, Google Cloud Storage and Azure, and can misbehave."""

import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

MODIFIED = "Thu, 01 Jan 2026 00:00:00 GMT"


class StandIn(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.objects, self.requests = {}, []
        self.may_list = True
        self.pause = 0  # seconds before each tenth of a body
        self.is_down = lambda request: False


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *arguments):
        pass

    def do_GET(self):
        store, address = self.server, urlsplit(self.path)
        key, query = unquote(address.path).removeprefix("/scores").lstrip("/"), parse_qs(address.query)
        store.requests.append(self.headers)
        if store.is_down(self):
            return self.answer(503)
        if key not in store.objects and not store.may_list:
            return self.answer(403)
        if not key:
            return self.answer(200, self.listing(query.get("prefix", [""])[0], is_azure="comp" in query))
        if key not in store.objects:
            return self.answer(404)
        content = store.objects[key]
        if not (wanted := self.headers["Range"] or self.headers["x-ms-range"]):
            return self.answer(200, content)
        first, last = wanted.removeprefix("bytes=").split("-")
        start = int(first) if first else max(len(content) - int(last), 0)
        end = min(int(last) + 1, len(content)) if first and last else len(content)
        return self.answer(206, content[start:end], {"Content-Range": f"bytes {start}-{end - 1}/{len(content)}"})

    do_HEAD = do_GET

    def listing(self, prefix, is_azure):
        sizes = {key: len(content) for key, content in sorted(self.server.objects.items()) if key.startswith(prefix)}
        if is_azure:
            blob = "<Blob><Name>{}</Name><Properties><Content-Length>{}</Content-Length><Etag>1</Etag>"
            blob += f"<Last-Modified>{MODIFIED}</Last-Modified><Content-Type>x</Content-Type></Properties></Blob>"
            blobs = "".join(blob.format(*item) for item in sizes.items())
            return f"<EnumerationResults><Blobs>{blobs}</Blobs></EnumerationResults>".encode()
        entry = "<Contents><Key>{}</Key><Size>{}</Size><ETag>1</ETag><LastModified>2026-01-01T00:00:00Z</LastModified>"
        entries = "".join(entry.format(*item) + "</Contents>" for item in sizes.items())
        return f"<ListBucketResult>{entries}</ListBucketResult>".encode()

    def answer(self, status, body=b"", headers=None):
        self.send_response(status)
        for name, value in {
            "Content-Length": len(body),
            "ETag": '"1"',
            "Last-Modified": MODIFIED,
            **(headers or {}),
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        tenth = len(body) // 10 + 1
        for start in range(0, len(body), tenth) if self.command == "GET" else ():
            time.sleep(self.server.pause)
            self.wfile.write(body[start : start + tenth])
