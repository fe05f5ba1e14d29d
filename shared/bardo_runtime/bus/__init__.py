"""Services over NATS. Requests use core NATS; events are copied to JetStream from each service's log."""
