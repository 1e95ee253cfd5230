"""What each cuDNN release declares, and what became of it."""

from cudnn_catalog.catalog import Catalog, load, normal_name
from cudnn_catalog.files import read_toml
from cudnn_catalog.model import CudaLibrary, Member, Package, Port, Release, Symbol, Version

__all__ = [
    "Catalog",
    "CudaLibrary",
    "Member",
    "Package",
    "Port",
    "Release",
    "Symbol",
    "Version",
    "load",
    "normal_name",
    "read_toml",
]
