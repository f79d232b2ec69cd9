"""A model's files: tensors as safetensors and everything else as JSON, so that loading runs no code."""

import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

import msgspec
from safetensors.numpy import load_file, save

from dlocrl_models.arrays import Array

Config = TypeVar("Config")


def write_json(path: Path, value: object) -> None:
    path.write_bytes(msgspec.json.format(msgspec.json.encode(value)))


def read_json(path: Path, kind: type[Config]) -> Config:
    return msgspec.json.decode(path.read_bytes(), type=kind)


def written_once(folder: Path, write: Callable[[Path], object]) -> Path:
    """`write` fills the folder unless an earlier run has. A stopped run leaves nothing by that name."""
    if not folder.exists():
        part = folder.with_suffix(".part")
        shutil.rmtree(part, ignore_errors=True)
        part.mkdir(parents=True)
        write(part)
        part.rename(folder)
    return folder


def save_network(folder: Path, name: str, weights: Mapping[str, Array], config: object) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.safetensors").write_bytes(save(dict(weights)))
    write_json(folder / f"{name}.json", config)


def load_network(folder: Path, name: str, kind: type[Config]) -> tuple[dict[str, Array], Config]:
    return load_file(folder / f"{name}.safetensors"), read_json(folder / f"{name}.json", kind)
