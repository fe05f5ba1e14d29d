import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest


@pytest.fixture(scope="module")
def collector():
    """An OTLP/HTTP receiver that keeps every span by its id, and the name of every metric."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            if self.path == "/v1/traces":
                for source in ExportTraceServiceRequest.FromString(body).resource_spans:
                    server.spans |= {span.span_id.hex(): span for scope in source.scope_spans for span in scope.spans}
            else:
                for source in ExportMetricsServiceRequest.FromString(body).resource_metrics:
                    server.metrics |= {metric.name for scope in source.scope_metrics for metric in scope.metrics}
            self.send_response(200)
            self.end_headers()

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.spans, server.metrics, server.url = {}, set(), f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()
