"""Speed through the commands and routes that users call."""
