"""Print a table in the form that the manual's measured blocks take."""


def table(titles, rows):
    for cells in (titles, ["---", *["---:"] * (len(titles) - 1)], *rows):
        print(f"| {' | '.join(cells)} |")
