"""From a file of any format to numbered rows of cells."""
