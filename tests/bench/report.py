"""Prints tables as Markdown, a row at a time."""


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def table(title, *headings):
    print(f"\n### {title}\n")
    row(*headings)
    print("|" + "---|" * len(headings))


def verdict(target, met):
    return f"{target}{'' if met else ' **missed**'}"


def ms(seconds):
    return f"{seconds * 1000:.0f} ms" if seconds < 2 else f"{seconds:.1f} s"
