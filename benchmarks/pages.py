"""Writing measured tables into the manual."""

import re
from pathlib import Path

Rows = list[list[str]]
DOCS = Path(__file__).parents[1] / "docs"


def table(header: list[str], rows: Rows) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def replace_section(page: str, name: str, *parts: str) -> None:
    """Print the parts, and put them between the page's `<!-- name -->` and `<!-- end -->`."""
    text, path = "\n\n".join(parts), DOCS / page
    print(text, flush=True)
    marked = re.compile(rf"(?<=<!-- {name} -->\n).*?(?=<!-- end -->)", re.DOTALL)
    path.write_text(marked.sub(lambda _: text + "\n", path.read_text("utf-8"), 1), "utf-8")
