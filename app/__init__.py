"""The service: store, models, artifacts and HTTP API."""
