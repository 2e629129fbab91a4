"""Pictures of constellations as input. docs/pictures.md says what can be read from one."""

from pathlib import Path


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in (".png", ".jpg", ".jpeg")
