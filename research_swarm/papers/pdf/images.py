"""Images of pages and of parts of them."""

from pathlib import Path
from typing import Any

from PIL import Image

from research_swarm.papers.pdf.characters import Box

LONGEST_SIDE = 1568
"""In pixels. A model's API scales anything larger down."""
_MOST_PARTS = 4


def page_image(source: Any) -> tuple[Image.Image, float]:
    """The image of a pdfium page, and its pixels a point."""
    scale = (LONGEST_SIDE - 1) / max(source.get_size())
    return _render(source, scale, (0, 0, 0, 0)), scale


def crop(source: Any, box: Box, zoom: float) -> Image.Image:
    """The image of a part of a pdfium page, with at most `zoom` pixels a point."""
    width, height = source.get_size()
    zoom = min(zoom, (LONGEST_SIDE - 2) / max(box.width, box.bottom - box.top))
    return _render(source, zoom, (box.left, height - box.bottom, width - box.right, box.top))


def stacked(parts: list[Image.Image]) -> Image.Image:
    """The first few images, one under the other."""
    parts = parts[:_MOST_PARTS]
    whole = Image.new("RGB", (max(part.width for part in parts), sum(part.height for part in parts)), "white")
    for n, part in enumerate(parts):
        whole.paste(part, (0, sum(above.height for above in parts[:n])))
    return whole


def save(image: Image.Image, folder: Path, name: str) -> str:
    """Write an image as `folder/name`, and return the name."""
    (folder / name).parent.mkdir(exist_ok=True)
    # A palette makes a page a third of the size, and print loses nothing to it.
    image.convert("RGB").quantize(128, Image.Quantize.FASTOCTREE).save(folder / name, compress_level=3)
    return name


def _render(source: Any, scale: float, crop: tuple[float, float, float, float]) -> Image.Image:
    # A reader's highlights and notes are not the paper.
    bitmap = source.render(scale=scale, crop=crop, draw_annots=False)
    try:
        image: Image.Image = bitmap.to_pil().copy()
    finally:
        bitmap.close()
    return image
