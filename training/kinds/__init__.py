"""The kinds of model. To add one, write its `ModelSpec` in a module here, and list it below."""

from typing import Any

from training.kinds.baskets import BasketsSpec
from training.kinds.propensity import ShoppersSpec, TableSpec
from training.kinds.spec import ModelSpec

KINDS: dict[str, ModelSpec[Any]] = {spec.kind: spec for spec in (BasketsSpec(), ShoppersSpec(), TableSpec())}
