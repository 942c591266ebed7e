"""moto's S3 on loopback, behind a door that notes each request and can act before it."""

import threading
from contextlib import contextmanager
from typing import NamedTuple


class Request(NamedTuple):
    method: str
    key: str  # empty for a listing
    range: str | None


class LoopbackS3:
    def __init__(self):
        from moto.server import DomainDispatcherApplication, create_backend_app

        self.moto = DomainDispatcherApplication(create_backend_app)
        self.requests = []
        self.before = lambda request: None  # may return a status to answer with

    def __call__(self, environ, start_response):
        key = "".join(environ["PATH_INFO"].split("/", 2)[2:])
        self.requests.append(request := Request(environ["REQUEST_METHOD"], key, environ.get("HTTP_RANGE")))
        if status := self.before(request):
            environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0))
            start_response(f"{status} Refused", [("Content-Length", "0")])
            return []
        return self.moto(environ, start_response)

    def stored(self, prefix=""):
        listed = self.client.list_objects_v2(Bucket="models", Prefix=prefix).get("Contents", [])
        return [item["Key"] for item in listed]

    def clear(self):
        for key in self.stored():
            self.client.delete_object(Bucket="models", Key=key)
        self.requests.clear()

    def get(self, key):
        return self.client.get_object(Bucket="models", Key=key)["Body"].read()

    def put(self, key, content):
        self.client.put_object(Bucket="models", Key=key, Body=content)


@contextmanager
def loopback_s3():
    """With one bucket, `models`."""
    import boto3
    from werkzeug.serving import WSGIRequestHandler, make_server

    class Silent(WSGIRequestHandler):
        def log(self, *arguments):
            pass

    s3 = LoopbackS3()
    server = make_server("127.0.0.1", 0, s3, threaded=True, request_handler=Silent)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    s3.url = f"http://127.0.0.1:{server.port}"
    s3.client = boto3.client("s3", endpoint_url=s3.url, region_name="us-east-1")
    s3.client.create_bucket(Bucket="models")
    s3.clear()  # moto's objects outlive a server
    try:
        yield s3
    finally:
        server.shutdown()
