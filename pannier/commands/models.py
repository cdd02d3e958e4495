"""`pannier models`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from app.core.errors import BadInput
from pannier.terminal import JsonFlag, echo, open_shop, print_json, print_result, print_rows

if TYPE_CHECKING:
    from app.serving.shop import Shop

models = typer.Typer(help="List, inspect, activate, roll back and prune versions.", no_args_is_help=True)
Model = Annotated[str, typer.Argument(help="baskets, shoppers, or a name given in training.")]
AnyModel = Annotated[str | None, typer.Argument(help="All models unless given.")]
AnyVersion = Annotated[str | None, typer.Argument(help="The active one unless given, or else the newest.")]


@models.command("list")
def list_models(model: AnyModel = None, as_json: JsonFlag = False) -> None:
    """List versions, newest first."""
    from app.serving.versions import describe_versions

    with open_shop(create=False) as shop:
        versions = describe_versions(shop, model)
    if as_json:
        print_json({"versions": versions})
    elif versions:
        rows = (
            (v["model"], v["version"], _state(v), v["recipe"], v["created"], _refreshed(v)) for v in versions
        )
        print_rows(("Model", "Version", "State", "Recipe", "Trained", "Refreshed"), rows)
        for version in (version for version in versions if version["active"] and version["warning"]):
            echo("Warning for {model} {version}: {warning}".format_map(version))
    else:
        echo("No versions yet. Run `pannier train`.")


@models.command()
def show(model: Model, version: AnyVersion = None, as_json: JsonFlag = False) -> None:
    """Show how a version did; --json has every figure."""
    with open_shop(create=False) as shop:
        found = _find(shop, model, version)
    if as_json:
        print_json(found)
        return
    echo(f"{model}: version {found['version']}, {_state(found)}. {found['objection'] or ''}".rstrip())
    counts = ", ".join(f"{count:,} {name}" for name, count in found["data"].items() if isinstance(count, int))
    echo(
        f"  Trained {found['created']} in {found['train_seconds']} s on {counts} "
        f"({found['recipe']} recipe, seed {found['seed']}, {found['device']})."
    )
    if found["refresh"]:
        echo(
            "  Refreshed {created} from version {training}, on {transactions:,} transactions.".format_map(
                found["refresh"]
            )
        )
    for sentence in filter(None, (found["warning"], found["verdict"], *found["summary"])):
        echo(f"  {sentence}")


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
        version = str(_find(shop, model, version)["version"])
    out = out or Path(f"{model}-{version}.html")
    out.write_bytes(shop.artifacts.report(model, version))
    print_result(
        as_json, {"file": out, "model": model, "version": version}, f"Wrote {out}. Open it in a browser."
    )


@models.command()
def activate(model: Model, version: str, as_json: JsonFlag = False) -> None:
    """Serve this version, if it loads."""
    from app.serving.versions import activate_version

    with open_shop(create=False) as shop:
        _echo_active(activate_version(shop, model, version), as_json)


@models.command()
def rollback(
    model: Model,
    version: Annotated[str | None, typer.Argument(help="Refuse unless it leads to this one.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Serve the version that was active before this one."""
    from app.serving.versions import roll_back

    with open_shop(create=False) as shop:
        _echo_active(roll_back(shop, model, version), as_json)


@models.command()
def prune(
    model: AnyModel = None,
    keep: Annotated[int, typer.Option(min=0, help="Spare this many of each model's newest trainings.")] = 5,
    as_json: JsonFlag = False,
) -> None:
    """Delete old versions, but never the active one or its rollback target."""
    from app.serving import versions

    with open_shop(create=False) as shop:
        removed = versions.prune(shop, model, keep)
    lines = (f"{name}: removed {', '.join(gone) or 'nothing'}." for name, gone in removed.items())
    print_result(as_json, {"removed": removed}, *lines)


def _find(shop: "Shop", model: str, version: str | None) -> dict[str, Any]:
    from app.database.versions import read_version
    from app.serving.versions import describe_version, describe_versions

    if version:
        return describe_version(shop, read_version(shop.database, model, version))
    return max(describe_versions(shop, model), key=lambda found: found["active"])


def _refreshed(version: dict[str, Any]) -> str:
    return str(version["refresh"]["created"]) if version["refresh"] else ""


def _state(version: dict[str, Any]) -> str:
    return "active" if version["active"] else "rejected" if version["objection"] else "stored"


def _echo_active(version: dict[str, Any], as_json: bool) -> None:
    said = "{model}: version {version} is active.".format_map(version)
    print_result(as_json, version, f"{said} {version['warning'] or ''}".rstrip())
