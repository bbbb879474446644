"""A real S3 server, and a relay in front of it that counts requests and can fail them."""

import http.client
import json
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.stack.processes import Server, free_port, require, scratch_folder

KEY_ID = "AKIAEXAMPLEKEYID"
SECRET = "example-secret-never-logged"


class _SeaweedFS(Server):
    not_ready = (Exception,)

    @property
    def environment(self):
        """What a client needs. It leaves no reason to ask any other address, or a file in the home folder."""
        return {
            "AWS_ACCESS_KEY_ID": KEY_ID,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_REGION": "us-east-1",
            "AWS_ENDPOINT_URL": f"http://{self.address}",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": str(self.folder / "none"),
            "AWS_SHARED_CREDENTIALS_FILE": str(self.folder / "none"),
        }

    def store(self, bucket="logs"):
        from obstore.store import S3Store

        return S3Store(
            bucket,
            endpoint=f"http://{self.address}",
            region="us-east-1",
            access_key_id=KEY_ID,
            secret_access_key=SECRET,
            client_options={"allow_http": True},
            # Writes fail for a moment while the server makes room for a new bucket.
            retry_config={"max_retries": 8},
        )

    def is_ready(self):
        # Writing makes the bucket.
        return self.store().put("ready", b"yes")


@contextmanager
def s3_server():
    weed = require("weed", "micromamba install -c conda-forge seaweedfs")
    with scratch_folder("s3") as folder:
        identity = {"name": "tests", "credentials": [{"accessKey": KEY_ID, "secretKey": SECRET}]}
        anyone = {"name": "anonymous", "actions": ["Read", "List"]}
        identities = [identity | {"actions": ["Admin"]}, anyone]
        (folder / "s3.json").write_text(json.dumps({"identities": identities}))
        port = free_port()
        ports = [f"-{part}.port={free_port()}" for part in ("master", "volume", "filer")]
        ports += [f"-{part}.port.grpc={free_port()}" for part in ("master", "volume", "filer", "s3")]
        command = [weed, "server", "-ip=127.0.0.1", f"-dir={folder}", "-master.telemetry=false", *ports]
        command += ["-master.peers=none", "-master.volumeSizeLimitMB=200", "-volume.max=50"]
        command += ["-s3", f"-s3.port={port}", "-s3.port.iceberg=0", f"-s3.config={folder / 's3.json'}"]
        with _SeaweedFS(command, folder, port) as server:
            yield server


class Relay(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, server):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.target = server.port
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.failures = {}
        """A part of a path, with the status and the code to answer it with."""
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    @property
    def fetched(self):
        return [path for method, path in self.requests if method == "GET" and "list-type" not in path]

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def _relay(self):
        self.server.requests.append((self.command, self.path))
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        for part, (status, code) in self.server.failures.items():
            if part in self.path:
                # S3's own refusals quote the request's credentials.
                text = f"<Error><Code>{code}</Code><Key>{self.headers['Authorization']}</Key></Error>"
                return self._answer(status, [("Content-Length", len(text))], text.encode())
        with closing(http.client.HTTPConnection("127.0.0.1", self.server.target)) as connection:
            connection.request(self.command, self.path, body, dict(self.headers))
            response = connection.getresponse()
            headers = [pair for pair in response.getheaders() if pair[0] != "Transfer-Encoding"]
            return self._answer(response.status, headers, response.read())

    def _answer(self, status, headers, body):
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = _relay
