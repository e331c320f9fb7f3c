from typing import Annotated

from typer import Argument


def methods(
    name: Annotated[str | None, Argument(metavar="[NAME]", help="Show this method's settings.")] = None,
) -> None:
    """List the methods, or one method's settings."""
    from gazebeam.methods.catalogue import DEFAULT, METHODS, find_method

    if name:
        method = find_method(name)
        print(f"{name}: {method.summary}\n")
        for key, field in method.settings.model_fields.items():
            default = "" if field.default is None else str(field.default).lower()
            print(f"{key:19}{default:7}{field.description}")
        return
    for known, method in METHODS.items():
        notes = {
            "default": known == DEFAULT,
            f"gaze {method.gaze}": method.gaze != "unused",
            "studies only": method.needs_truth,
        }
        remark = ", ".join(note for note, applies in notes.items() if applies)
        print(f"{known:18}{method.summary}" + (f" ({remark})" if remark else ""))
