"""Ways to damage a version's files, which are read-only."""


def overwrite(path, content):
    path.unlink()
    path.write_bytes(content)


def truncate(folder):
    largest = max(folder.rglob("*.npy"), key=lambda path: path.stat().st_size)
    overwrite(largest, largest.read_bytes()[:100])
