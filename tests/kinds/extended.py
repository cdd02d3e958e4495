"""`pannier` with the toy kind and the toy route, each added by one registration."""

from app.api.routers import ROUTERS
from pannier.cli import main
from tests.kinds import toy_kind, toy_route
from training.kinds import KINDS

if __name__ == "__main__":
    KINDS["size"] = toy_kind.SizeSpec()
    ROUTERS.append(toy_route.router)
    main()
