"""Receives OpenTelemetry exports, and scores the evaluations in them."""
