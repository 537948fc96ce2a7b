#!/usr/bin/env python3
"""Writes the measured figures into README.md and docs/figures.md, and draws docs/performance.svg.

Only the text between `<!-- begin NAME -->` and `<!-- end NAME -->` changes.
"""
import argparse
import html
import json
import math
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# A row's name and its job, as the README words it.
HEADLINES = [
    ("jobs/query: sum and count of 15M groups stream", "Query: sum and count of 15 M groups"),
    ("jobs/query: join and top 10 stream", "Query: filter, join, group and top 10"),
    ("jobs/splats into tiles, by depth first stream", "Binning 1 M Gaussian splats into tiles"),
    ("jobs/cell list of 4M particles, stable stream", "Cell list of 4 M particles"),
    ("jobs/breadth-first search, power law stream", "Breadth-first search in one kernel"),
    ("array/scan float 201326592", "Scan of 201 M floats, repeatable"),
    ("table/columns of 4, 4 and 8 bytes 2^26 uniform", "Sort of a table of 2^26 rows and four columns"),
    ("ragged/sum power law", "Sums of 2^26 floats in uneven segments"),
    ("histogram/bytes uniform", "Histogram of 1 GiB of bytes"),
    ("sort/2048 uniform", "A block's sort of 2,048 keys with positions"),
    ("top-k/2048 of 131072, 128 rows random", "Top 2,048 of 131,072 floats, 128 rows"),
    ("registers/block sum latency", "A block's sum of floats, latency"),
]

# A ratio within this of 1 is level, and one under FAR_BEHIND is counted apart.
LEVEL = 0.03
FAR_BEHIND = 0.9

# A table's heading, and the topics in it. A topic that is not listed gets a table of its own.
SECTIONS = {
    "Whole jobs": ["jobs"],
    "Whole arrays, by number of elements": ["array"],
    "Histograms of 1 GiB": ["histogram", "channels"],
    "2^25 samples in 65,536 bins, with no scratch lent": ["automatic"],
    "Histograms by number of bins, chosen at run time": ["bins"],
    "Weighted histograms": ["weighted"],
    "The histogram of one tile": ["tile"],
    "Collectives in registers": ["registers"],
    "Tile sorts by distribution": ["sort"],
    "Tile sorts by key width and tile size": ["sort16", "sort32", "sort64"],
    "Tile sort, then gather": ["gather"],
    "Argsort of whole arrays": ["argsort"],
    "Argsort of keys that are packed from two fields": ["packed"],
    "Argsort of keys that are chosen to be slow": ["crowded"],
    "Other sorts and partitions of whole arrays": ["table"],
    "Ragged data, 2^26 elements, by the mean length of a segment": ["ragged"],
    "Several columns at once, 2^25 rows": ["zip"],
    "Searches and merges of 2^25 keys with as many": ["sorted"],
    "Sorts within segments": ["segmented sort"],
    "Sparse matrices and graphs": ["sparse"],
    "Load and store": ["load-store"],
    "Top-k": ["top-k"],
    "Medians, large top-ks and weighted thresholds, against a read": ["select"],
    "Nearest neighbours, sampling, routing and medians": ["inference"],
    "Compaction of a tile": ["compact"],
    "Softmax and RMS norm by row length": ["softmax", "rms-norm"],
    "Add and RMS norm, in a graph": ["add-norm"],
    "Reductions with a user's operator": ["own-operator"],
}

# The same where the other side is cohort too.
AGAINST_ITSELF = {
    "A run-time block size, against a static or rounder one": ["run-time"],
    "One cluster's histogram, against one whose bins fit in scratch": ["cluster"],
    "Parts of a grid, against the whole grid and clusters": ["grid parts"],
    "Ten times the input": ["growth"],
    "A count on the device that is a tenth of its most, against the same count on the host": ["count_at"],
    "Scores that are hostile to a threshold, against random ones": ["hostile"],
    "Top-k on a warp and of narrow keys, against a block's of random keys": ["plain"],
    "Top-k of rows that are shorter than k, against sorting them": ["near length"],
    "Top-k of 2^26 floats by the mean length of a segment, against rows of 4,096": ["uneven"],
}

# Rows whose names differ only by one of these last words share a line.
VARIANTS = """latency throughput uniform skewed constant smooth padded late drifting sorted random ties sixteen blocked
    striped normal few equal reversed zipf clustered outlier rising masked peaked stream graph""".split()

# A line of the chart, and the names of the rows on it.
CHART_LINES = {
    "Whole jobs": "jobs/",
    "Scan, whole arrays and rows": "array/scan",
    "Compaction, whole arrays": "array/(compact|append)",
    "Other verbs on whole arrays": "array/(?!scan|compact|append)",
    "Histogram, bytes": "histogram/bytes",
    "Histogram, 4,096 bins": "histogram/16-bit 4096",
    "Histogram, 65,536 bins": "histogram/16-bit 65536",
    "Histogram, floats in even bins": "histogram/.*floats",
    "Histogram, run-time bins": "bins/",
    "Histogram, no scratch lent": "automatic/",
    "Histogram, four channels": "channels/",
    "Histogram, weighted": "weighted/",
    "Histogram, one tile": "tile/",
    "Shuffle, warp and tile": "registers/(warp|.*tile) shuffle",
    "Shuffle, scattered lanes": "registers/scattered shuffle",
    "Sum, warp": "registers/warp sum",
    "Max and arg-max, warp": "registers/warp (arg-)?max",
    "Sum, scattered lanes": "registers/scattered sum",
    "16 sums at once, warp": "registers/16 warp sums",
    "Sum, half a block": "registers/128 of 256 sum",
    "Sum, block": "registers/block.* sum",
    "Scan, block": "registers/.* scan",
    "Sort, by distribution": "sort/",
    "Sort, by key width and tile size": r"sort\d+/",
    "Tile sort, then gather": "gather/",
    "Sort, whole arrays": "argsort/|packed/|crowded/|table/",
    "Segments and runs": "ragged/|sparse/",
    "Several columns at once": "zip/",
    "Search and merge": "sorted/",
    "Sort, within segments": "segmented sort/",
    "Load and store": "load-store/",
    "Top-k": "top-k/",
    "Nearest neighbours and sampling": "inference/(nearest|top-p)",
    "Partitions and medians": "inference/(align|split|median)",
    "Compaction, one tile": "compact/",
    "Softmax and RMS norm": "softmax/|rms-norm/",
    "Add and RMS norm": "add-norm/",
    "Reduce, own operator": "own-operator/",
}

# Middle tones, which show on white and on black.
INK, BLUE, ORANGE = "#788290", "#2b83de", "#e0661a"


def figure(value):
    return f"{value:,.{2 if value < 10 else 1 if value < 100 else 0}f}"


def times(ratio):
    return f"{figure(ratio)}×"


def is_behind(row):
    return bool(row["ratio"]) and round(row["ratio"], 2) < 1 - LEVEL


def cell(row):
    """The ratio, which is bold if cohort is behind, over cohort's own figure."""
    if not row["ours"] or row["verdict"] == "WRONG":
        return "**wrong**" if row["verdict"] == "WRONG" else "not run"
    lines = [f"**{times(row['ratio'])}**" if is_behind(row) else times(row["ratio"])] if row["ratio"] else []
    lines.append(figure(row["ours"]["value"]))
    if row["of_limit"] and (row["limit_floor"] or not row["ratio"]):
        lines.append(f"{row['of_limit']:.0%}")
    return "<br>".join(lines)


def labels(rows, side):
    """The configurations that were fastest in some cell of a line."""
    return "; ".join(dict.fromkeys(row[side]["label"].replace("__", r"\_\_") for row in rows if row[side]))


def sides(rows):
    return "<br>against ".join(filter(None, (labels(rows, "ours"), labels(rows, "peer"))))


def table(heading, lines):
    return "\n".join("| " + " | ".join(line) + " |" for line in [heading, ["---"] * len(heading), *lines])


def topic_of(row):
    return row["name"].partition("/")[0]


def split_variant(row):
    case = row["name"].partition("/")[2]
    stem, _, last = case.rpartition(" ")
    return (stem, last) if last in VARIANTS and topic_of(row) != "sort" else (case, "")


def section_tables(rows):
    """One line a case. The columns are its variants or, where topics repeat the same cases, the topics."""
    topics = {topic_of(row) for row in rows}
    cases = {row["name"].partition("/")[2] for row in rows}
    variants = {split_variant(row)[1] for row in rows} - {""}
    lines = {}
    for row in rows:
        topic, _, case = row["name"].partition("/")
        if len(topics) > 1 and len(cases) < len(rows):
            column = topic
        else:
            case, column = split_variant(row) if len(variants) > 1 else (case, "")
            case = case if topic == topic_of(rows[0]) else f"{topic} {case}"
        lines.setdefault(case, {})[column] = row

    tables = []
    for columns in dict.fromkeys(tuple(line) for line in lines.values()):
        body = [[f"{case} ({line[columns[0]]['unit']})", *map(cell, line.values()), sides(line.values())]
                for case, line in lines.items() if tuple(line) == columns]
        tables.append(table(["Case", *(column or "Result" for column in columns), "Fastest of each side"], body))
    return "\n\n".join(tables)


def all_tables(rows):
    """Those against peers, and those against cohort itself."""
    titles = {topic: title for title, topics in (SECTIONS | AGAINST_ITSELF).items() for topic in topics}
    sections = {title: [] for title in SECTIONS | AGAINST_ITSELF}
    for row in rows:
        sections.setdefault(titles.get(topic_of(row), topic_of(row)), []).append(row)
    return ["\n\n".join(f"### {title}\n\n{section_tables(found)}" for title, found in sections.items()
                        if found and (title in AGAINST_ITSELF) == own) for own in (False, True)]


def merged(runs):
    """Each row as it was in the run where its peer was fastest."""
    if len({run["card"] for run in runs}) > 1:
        raise ValueError("the runs differ in their card")

    def peer_speed(row):
        value = row["peer"]["value"] if row["peer"] else 0
        return value if "/" in row["unit"] or not value else 1 / value

    by_name = {}
    for run in runs:
        for row in run["rows"]:
            by_name.setdefault(row["name"], []).append(row)
    rows = [max(alike, key=lambda row: (row["verdict"] == "WRONG", peer_speed(row))) for alike in by_name.values()]
    return runs[0] | {"rows": rows, "cccl": " and ".join(sorted({run["cccl"] for run in runs}))}


def machine(run):
    return f"{run['card']}, CUDA {run['cuda']}, CCCL {run['cccl']}"


def tally(rows):
    """How the rows that have an outside peer compare with it."""
    own = {topic for topics in AGAINST_ITSELF.values() for topic in topics}
    compared = [row for row in rows if row["ratio"] and topic_of(row) not in own]
    ratios = [round(row["ratio"], 2) for row in compared]
    ahead, behind = sum(ratio > 1 + LEVEL for ratio in ratios), sum(map(is_behind, compared))
    text = (f"Of {len(compared)} rows with an outside peer, cohort is ahead in {ahead}, "
            f"within {LEVEL:.0%} in {len(compared) - ahead - behind} and behind in {behind}, "
            f"of which {sum(ratio < FAR_BEHIND for ratio in ratios)} are under {FAR_BEHIND}×.")
    wrong = sum(row["verdict"] == "WRONG" for row in rows)
    return text + (f" {wrong} gave a wrong result." if wrong else "")


def headline(run):
    rows = {row["name"]: row for row in run["rows"]}
    lines = []
    for name, job in HEADLINES:
        row = rows.get(name)
        if not row or not row["ratio"] or row["verdict"] == "WRONG":
            print(f"report.py: no ratio for '{name}', so the README leaves it out", file=sys.stderr)
            continue
        lines.append([job, f"{figure(row['ours']['value'])} {row['unit']}", f"**{times(row['ratio'])}**",
                      labels([row], "peer")])
    return (table(["Job", "cohort", "Speed over", "The fastest peer"], lines) +
            f"\n\n{machine(run)}. A peer named only by an algorithm is CUB. "
            f"{tally(run['rows'])} [All the figures](docs/figures.md).")


def chart(run):
    """A dot for each row that has an outside peer, on a logarithmic axis."""
    lines = {title: [row for row in run["rows"] if row["ratio"] and re.match(pattern, row["name"])]
             for title, pattern in CHART_LINES.items()}
    lines = {title: rows for title, rows in lines.items() if rows}
    powers = [math.log2(row["ratio"]) for rows in lines.values() for row in rows]
    low, high = math.floor(min(powers + [-1])), math.ceil(max(powers + [1]))
    width, left, right, top, step = 840, 240, 815, 84, 22
    bottom = top + step * len(lines)

    def x_of(ratio):
        return round(left + (math.log2(ratio) - low) / (high - low) * (right - left), 1)

    def text(x, y, words, style=""):
        return f'<text x="{x}" y="{y}"{style}>{html.escape(words)}</text>'

    def rule(x1, y1, x2, y2, opacity):
        return f'<path d="M{x1} {y1}L{x2} {y2}" stroke="{INK}" stroke-opacity="{opacity}"/>'

    def mark(x, y, behind):
        if behind:
            return f'<path d="M{x} {y - 6}l6 6l-6 6l-6 -6z" fill="{ORANGE}" fill-opacity="0.85"/>'
        return f'<circle cx="{x}" cy="{y}" r="4.5" fill="{BLUE}" fill-opacity="0.75"/>'

    parts = [text(10, 22, "cohort's speed over the peer's fastest configuration", ' font-size="16" font-weight="bold"'),
             text(10, 44, machine(run)),
             mark(560, 40, False), text(571, 44, "one row"), mark(665, 40, True), text(676, 44, "behind its peer")]
    for power in range(low, high + 1):
        x = x_of(2**power)
        parts.append(rule(x, top - 4, x, bottom + 4, 1 if power == 0 else 0.25))
        parts += [text(x, y, f"{2**power:g}×", ' text-anchor="middle"') for y in (top - 10, bottom + 20)]
    for index, (title, rows) in enumerate(lines.items()):
        y = top + step * index + step // 2
        parts += [text(left - 14, y + 4, title, ' text-anchor="end"'), rule(left, y, right, y, 0.12)]
        parts += [mark(x_of(row["ratio"]), y, is_behind(row)) for row in sorted(rows, key=is_behind)]
    return (f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{bottom + 32}" '
            f'viewBox="0 0 {width} {bottom + 32}" font-family="Helvetica, Arial, DejaVu Sans, sans-serif" '
            f'font-size="13" fill="{INK}">\n' + "\n".join(parts) + "\n</svg>\n")


def compile_time(result):
    return table(["File", "cohort", "CUB", "Share of CUB's time", "Machine code", "CUB's"],
                 [[file["name"], f"{file['cohort_seconds']:.2f} s", f"{file['cub_seconds']:.2f} s",
                   f"{file['cohort_seconds'] / file['cub_seconds']:.0%}", f"{file['cohort_bytes'] / 1000:.1f} KB",
                   f"{file['cub_bytes'] / 1000:.1f} KB"]
                  for file in result["files"]]) + f"\n\nThe compiler is nvcc {result['nvcc']}."


def rewritten(path, blocks):
    text = path.read_text(encoding="utf-8")
    for name, block in blocks.items():
        before, begin, rest = text.partition(f"<!-- begin {name} -->")
        _, end, after = rest.partition(f"<!-- end {name} -->")
        if not end:
            raise ValueError(f"{path} lacks the markers of '{name}'")
        text = f"{before}{begin}\n\n{block}\n\n{end}{after}"
    return text


def outputs(arguments):
    """Every file's new text. Nothing is written until all of it is known."""
    run = merged([json.loads(path.read_text()) for path in arguments.json])
    against_peers, against_itself = all_tables(run["rows"])
    blocks = {"summary": f"{machine(run)}. {tally(run['rows'])}", "peers": against_peers, "itself": against_itself}
    if arguments.compile_time:
        blocks["compile time"] = compile_time(json.loads(arguments.compile_time.read_text()))
    if arguments.simulator:
        blocks["simulator"] = f"```text\n{arguments.simulator.read_text().rstrip()}\n```"
    readme, page = ROOT / "README.md", ROOT / "docs/figures.md"
    return {readme: rewritten(readme, {"headline": headline(run)}), page: rewritten(page, blocks),
            page.with_name("performance.svg"): chart(run)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path, nargs="+", help="what `cohort_bench --json` wrote, on one card")
    parser.add_argument("--compile-time", metavar="JSON", type=Path, help="what `compile_time.py --json` wrote")
    parser.add_argument("--simulator", metavar="TEXT", type=Path, help="what cohort_bench_simulator printed")
    try:
        for path, text in outputs(parser.parse_args()).items():
            path.write_text(text, encoding="utf-8")
    except KeyError as error:
        sys.exit(f"report.py: the JSON has no {error}; pass the file that the benchmark's --json wrote")
    except (OSError, ValueError) as error:
        sys.exit(f"report.py: {error}")


if __name__ == "__main__":
    main()
