"""The types of keys that may name a file. In a study file, a relative path starts from its folder.

That folder is the context of the validation. A caller's own paths have none, and stay as given.
"""

import os
from typing import Annotated, Any

from pydantic import AfterValidator, ValidationInfo

from promoral_inspect.tasks.arguments import names_a_file


def _folder(given: str, info: ValidationInfo) -> str:
    stays = not info.context or "://" in given
    return given if stays else os.path.join(str(info.context), os.path.expanduser(given))


def data_file(given: Any, info: ValidationInfo) -> Any:
    """Return a data file's path from the study's folder. Any other source stays as it is."""
    if not isinstance(given, str) or given in ("starter", "public"):
        return given
    full = _folder(given, info)
    # A bare word that is no file stays as typed, for the message that names the sources.
    return full if "." in given or "/" in given or os.path.exists(full) else given


def text_or_file(given: str, info: ValidationInfo) -> str:
    """Return a file's path from the study's folder, and any other text as it is."""
    path: str = data_file(given, info)
    return path if given and (names_a_file(given) or os.path.isfile(path)) else given


def _code(given: str, info: ValidationInfo) -> str:
    return _folder(given, info) if ".py" in given else given


Folder = Annotated[str, AfterValidator(_folder)]
DataFile = Annotated[str, AfterValidator(data_file)]
TextOrFile = Annotated[str, AfterValidator(text_or_file)]
NameOrCode = Annotated[str, AfterValidator(_code)]
"""A registered name, or FILE.py@NAME."""
