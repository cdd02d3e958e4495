"""What all lists share: their filters, the merchandiser's rules, and the entries of a reply."""
