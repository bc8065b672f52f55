"""Prints results as a Markdown table, a row at a time, and remembers whether a goal was missed."""


class Table:
    def __init__(self, *headings):
        self.has_miss = False
        _print(*headings, "Result")
        _print(*["---"] * (len(headings) + 1))

    def row(self, *cells, met):
        """`met` is None for a row that has no goal."""
        if met is None:
            _print(*cells, "")
            return
        self.has_miss |= not met
        _print(*cells, "met" if met else "**missed**")


def ms(seconds):
    return f"{seconds * 1000:.{int(seconds < 0.1)}f} ms"


def _print(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)
