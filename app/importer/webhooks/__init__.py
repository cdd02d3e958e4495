"""Webhooks' payloads as events. Orders and products become the rows of the platform's own export."""
