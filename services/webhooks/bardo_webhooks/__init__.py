"""Tells receivers of warnings, deaths and pending approvals, signed as Standard Webhooks."""
