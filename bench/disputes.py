"""Disputes found and false disputes, on model-labelled pairs of lessons.

The detector was developed on `development.tsv`. Models that had not seen the detector wrote both files, and
`held_out.tsv` chose nothing. Set BARDO_DISPUTES to measure a model beside the words alone.
"""

import csv
import os
import time
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

from bardo_models.contradictions import contradicted
from bench.report import Report


def measure(report: Report) -> None:
    for model in dict.fromkeys(["", os.getenv("BARDO_DISPUTES", "")]):
        for part in ("development", "held_out"):
            with Path(__file__).with_name("facts").joinpath(f"{part}.tsv").open(encoding="utf-8") as file:
                pairs = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
            with patch.dict(os.environ, BARDO_DISPUTES=model):
                start = time.process_time()
                found = [bool(contradicted(pair["new"], [pair["old"]]).indexes) for pair in pairs]
            share = {
                label: 100 * fmean(it for it, pair in zip(found, pairs, strict=True) if pair["dispute"] == label)
                for label in "01"
            }
            report.figure(
                f"{'with the model' if model else 'words alone'}, {part}: found, %", share["1"], 85 * bool(model)
            )
            report.figure("  false disputes, %", share["0"], at_most=5)
            report.figure("  processor time for a pair, ms", 1e3 * (time.process_time() - start) / len(pairs))
