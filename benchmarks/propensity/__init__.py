"""The propensity models beside their peers."""
