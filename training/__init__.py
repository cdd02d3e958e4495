"""The offline job: fit, evaluate, publish."""
