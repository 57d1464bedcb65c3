"""Opening a workspace, with whatever an earlier pacviz left in its folders."""

import os
from pathlib import Path

import platformdirs

from pacviz import data
from pacviz.runs.importer.format1_workspace import Format1Workspace, holds_format1
from pacviz.runs.workspace import Workspace


def folders() -> tuple[Path, Path]:
    """The user's data folder and their cache folder, which PACVIZ_DATA and PACVIZ_CACHE can move."""
    moved_data = os.environ.get("PACVIZ_DATA")
    moved_cache = os.environ.get("PACVIZ_CACHE")
    cache = Path(moved_cache or platformdirs.user_cache_dir("pacviz")).expanduser().absolute()
    usual_data = cache / "data" if moved_cache else platformdirs.user_data_dir("pacviz")
    return Path(moved_data or usual_data).expanduser().absolute(), cache


def workspace_at(data_folder: Path, cache_folder: Path) -> Workspace:
    """The workspace in these folders. Nothing is written to them, unless an earlier pacviz left something to import."""
    if holds_format1(data_folder, cache_folder):
        return Format1Workspace(data_folder, cache_folder)
    return Workspace(data_folder, cache_folder)


def open_workspace() -> Workspace:
    """The user's own workspace."""
    return workspace_at(*folders())


def guest_workspace() -> Workspace:
    """A workspace with only the bundled runs. Its data folder does not exist, and a guest may start no writing."""
    _, cache_folder = folders()
    return Workspace(data.FOLDER / "guest", cache_folder)
