"""`pannier models`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.errors import BadInput
from pannier.terminal import JsonFlag, open_shop, print_json, print_rows, say

if TYPE_CHECKING:
    from app.store.database import Database
    from app.store.versions import Version

models = typer.Typer(help="List, inspect, activate, roll back and prune versions.", no_args_is_help=True)
Model = Annotated[str, typer.Argument(help="baskets, shoppers, or a name given in training.")]
AnyModel = Annotated[str | None, typer.Argument(help="All models unless given.")]
AnyVersion = Annotated[str | None, typer.Argument(help="The active one unless given, or else the newest.")]


@models.command("list")
def list_models(model: AnyModel = None, as_json: JsonFlag = False) -> None:
    """List versions, newest first."""
    from app.store.versions import read_versions

    with open_shop(create=False) as shop:
        versions = read_versions(shop.database, model)
    if as_json:
        print_json({"versions": [version.document() for version in versions]})
    elif versions:
        rows = (
            (v.model, v.version, _state(v), v.manifest["recipe"], v.manifest["created"]) for v in versions
        )
        print_rows(("Model", "Version", "State", "Recipe", "Trained"), rows)
        for version in (version for version in versions if version.active):
            if warning := version.document()["warning"]:
                say(f"Warning for {version.model} {version.version}: {warning}")
    else:
        say("No versions yet. Run `pannier train`.")


@models.command()
def show(model: Model, version: AnyVersion = None, as_json: JsonFlag = False) -> None:
    """Show how a version did; --json has every figure."""
    with open_shop(create=False) as shop:
        found = _find(shop.database, model, version)
    if as_json:
        print_json(found.document())
        return
    manifest = found.manifest
    say(f"{model}: version {found.version}, {_state(found)}. {manifest['objection'] or ''}".rstrip())
    counts = ", ".join(
        f"{count:,} {name}" for name, count in manifest["data"].items() if isinstance(count, int)
    )
    say(
        f"  Trained {manifest['created']} in {manifest['train_seconds']} s on {counts} "
        f"({manifest['recipe']} recipe, seed {manifest['seed']}, {manifest['device']})."
    )
    for sentence in filter(None, (found.document()["warning"], manifest["verdict"], *manifest["summary"])):
        say(f"  {sentence}")


@models.command()
def report(
    model: Model,
    version: AnyVersion = None,
    out: Annotated[Path | None, typer.Option(help="MODEL-VERSION.html unless given.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Save a version's report: one HTML file with its verdict and charts."""
    if out and out.suffix.lower() not in (".html", ".htm"):
        raise BadInput(f"A report is a web page. End the name of {out} in .html.")
    with open_shop(create=False) as shop:
        version = _find(shop.database, model, version).version
    out = out or Path(f"{model}-{version}.html")
    out.write_bytes(shop.artifacts.report(model, version))
    if as_json:
        print_json({"file": out, "model": model, "version": version})
    else:
        say(f"Wrote {out}. Open it in a browser.")


@models.command()
def activate(model: Model, version: str, as_json: JsonFlag = False) -> None:
    """Serve this version, if it loads."""
    from app.serving.lifecycle import activate_version

    with open_shop(create=False) as shop:
        _tell(activate_version(shop.database, shop.artifacts, model, version), as_json)


@models.command()
def rollback(
    model: Model,
    version: Annotated[
        str | None, typer.Argument(help="Refuse unless the rollback leads to this one.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Serve the version that was active before this one."""
    from app.serving.lifecycle import roll_back

    with open_shop(create=False) as shop:
        _tell(roll_back(shop.database, shop.artifacts, model, version), as_json)


@models.command()
def prune(
    model: AnyModel = None,
    keep: Annotated[int, typer.Option(min=0, help="Spare this many of each model's newest versions.")] = 5,
    as_json: JsonFlag = False,
) -> None:
    """Delete old versions, but never the active one or its rollback target."""
    from app.serving import lifecycle

    with open_shop(create=False) as shop:
        removed = lifecycle.prune(shop.database, shop.artifacts, model, keep)
    if as_json:
        print_json({"removed": removed})
        return
    for name, versions in removed.items():
        say(f"{name}: removed {', '.join(versions) or 'nothing'}.")


def _find(database: "Database", model: str, version: str | None) -> "Version":
    from app.store.versions import read_version, read_versions

    if version:
        return read_version(database, model, version)
    return max(read_versions(database, model), key=lambda found: found.active)


def _state(version: "Version") -> str:
    return "active" if version.active else "rejected" if version.manifest["objection"] else "stored"


def _tell(version: "Version", as_json: bool) -> None:
    if as_json:
        print_json(version.document())
    else:
        warning = version.document()["warning"] or ""
        say(f"{version.model}: version {version.version} is active. {warning}".rstrip())
