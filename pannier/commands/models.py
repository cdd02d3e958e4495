"""`pannier models`."""

from typing import TYPE_CHECKING, Annotated

import typer

from pannier.terminal import JsonFlag, open_shop, print_json, print_rows, say

if TYPE_CHECKING:
    from app.store.versions import Version

models = typer.Typer(help="List, activate, roll back and prune versions.", no_args_is_help=True)
Model = Annotated[str, typer.Argument(help="baskets, shoppers, or a name given in training.")]
AnyModel = Annotated[str | None, typer.Argument(help="All models unless given.")]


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
    else:
        say("No versions yet. Run `pannier train`.")


@models.command()
def show(
    model: Model,
    version: Annotated[
        str | None, typer.Argument(help="The active one unless given, or else the newest.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Show how a version did; --json has every figure."""
    from app.store.versions import read_version, read_versions

    with open_shop(create=False) as shop:
        found = (
            read_version(shop.database, model, version)
            if version
            else max(read_versions(shop.database, model), key=lambda v: v.active)
        )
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
    for sentence in manifest["summary"]:
        say(f"  {sentence}")


@models.command()
def activate(model: Model, version: str, as_json: JsonFlag = False) -> None:
    """Serve this version, if it loads."""
    from app.serving.lifecycle import activate_version

    with open_shop(create=False) as shop:
        _tell(activate_version(shop.database, shop.artifacts, model, version), as_json)


@models.command()
def rollback(model: Model, as_json: JsonFlag = False) -> None:
    """Serve the version that was active before this one."""
    from app.serving.lifecycle import roll_back

    with open_shop(create=False) as shop:
        _tell(roll_back(shop.database, shop.artifacts, model), as_json)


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


def _state(version: "Version") -> str:
    return "active" if version.active else "rejected" if version.manifest["objection"] else "stored"


def _tell(version: "Version", as_json: bool) -> None:
    if as_json:
        print_json(version.document())
    else:
        say(f"{version.model}: version {version.version} is active.")
