def ok(reply, status=200):
    assert reply.status_code == status, reply.text
    return reply.json()


def refused(reply, status):
    """The problem document's detail."""
    problem = ok(reply, status)
    assert reply.headers["content-type"] == "application/problem+json"
    assert problem.keys() == {"type", "title", "status", "detail"}
    assert problem["status"] == status
    return problem["detail"]


def recommended(http, items=(), **options):
    answer = ok(http.post("/recommend", json={"items": list(items), **options}))
    return {entry["item"]: entry["probability"] for entry in answer["recommendations"]}


def post_orders(http, *transactions, **options):
    return http.post("/transactions", json={"transactions": list(transactions), **options})
