"""Draws the table that queries.py prints, from standard input, as an SVG file.

    scripts/dev/with-tools --charts python scripts/bench/chart.py docs/tpch.svg <results.txt
"""

import re
import sys

import matplotlib.pyplot as plt

ROW = re.compile(r"(\S+)" + r" +([\d.]+)" * 5 + "$")
SERIES = [("Winnow", "#1f6feb"), ("DuckDB, native tables", "#8c959f"), ("DuckDB, Parquet", "#d0d7de")]
BAR = 0.28

rows = [match.groups() for match in map(ROW.match, sys.stdin) if match]
plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "winnow", "font.family": "sans-serif"})
figure, axes = plt.subplots(figsize=(11, 3.6), layout="constrained")
for place, ((label, color), column) in enumerate(zip(SERIES, (1, 3, 2))):
    axes.bar([i + (place - 1) * BAR for i in range(len(rows))], [float(row[column]) for row in rows], BAR, label=label, color=color)
axes.set_xticks(range(len(rows)), [row[0] for row in rows], fontsize=8)
axes.set_ylabel("milliseconds; lower is better")
axes.spines[["top", "right"]].set_visible(False)
axes.margins(x=0.01)
figure.legend(loc="outside upper center", ncols=len(SERIES), frameon=False)
figure.savefig(sys.argv[1], metadata={"Date": None})
