"""From the text of cells to ids, numbers and times."""
