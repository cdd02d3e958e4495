"""Receiving a platform's webhooks, and applying them to the database."""
