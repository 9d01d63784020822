"""A system under test, over HTTP on loopback."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def serving(reply):
    """`reply(body, headers)` gives a document, a status, or a list of events to stream."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            given = reply(
                json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.headers
            )
            self.send_response(given if isinstance(given, int) else 200)
            kind = "text/event-stream" if isinstance(given, list) else "application/json"
            self.send_header("Content-Type", kind)
            self.end_headers()
            if isinstance(given, list):
                lines = [json.dumps(event, ensure_ascii=False) for event in given] + ["[DONE]"]
                self.wfile.write("".join(f"data: {line}\n\n" for line in lines).encode())
            else:
                self.wfile.write(
                    json.dumps(given if isinstance(given, dict) else dict(self.headers)).encode()
                )

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
