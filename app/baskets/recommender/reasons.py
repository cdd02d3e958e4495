def reasons(evidence, query, histories, items):
    return [[] for _ in items]
