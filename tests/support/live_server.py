"""A system under test, over HTTP on loopback."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def serving(reply):
    """Yield a server's URL. `reply(body, headers)` gives a document, a status or events."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            result = reply(body, self.headers)
            if isinstance(result, list):
                events = [json.dumps(event, ensure_ascii=False) for event in result] + ["[DONE]"]
                text = "".join(f"data: {event}\n\n" for event in events)
                self.respond(200, "text/event-stream", text)
            elif isinstance(result, dict):
                self.respond(200, "application/json", json.dumps(result))
            else:
                # The body repeats the headers, as a careless server's would, with any key in them.
                status = result if isinstance(result, int) else 200
                self.respond(status, "application/json", json.dumps(dict(self.headers)))

        def respond(self, status, content_type, text):
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
