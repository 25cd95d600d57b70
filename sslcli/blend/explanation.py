"""What the blend relied on, and what the unlabeled rows added."""

from collections.abc import Mapping, Sequence

import numpy as np

from sslcli.blend.experts import Entry, Family
from sslcli.confidence.adjustments import Adjustment
from sslcli.confidence.expert import Expert
from sslcli.confidence.inference import Inference, calibrator_for, held_out_probabilities
from sslcli.confidence.task import Task


def explained(
    task: Task, experts: Mapping[Entry, Expert], adjustments: Sequence[Adjustment], inference: Inference
) -> Inference:
    relied: dict[str, float] = {}
    for entry in experts:
        family = entry.family.value
        relied[family] = round(relied.get(family, 0) + inference.details["weights"][entry.name], 3)
    parts = [f"{family} ({part:.0%})" for family, part in sorted(relied.items(), key=lambda each: -each[1])]
    lines = [f"Relied on {' and '.join(filter(None, [', '.join(parts[:-1]), parts[-1]]))}."]
    inference = inference.adding(relied_on=relied, explanation=lines)
    if not len(truth := task.held_out_classes):
        return inference
    alone = [expert for entry, expert in experts.items() if entry.family is Family.LABELED]
    baseline = held_out_probabilities(task, calibrator_for(task, alone), adjustments)
    was_right, is_right = baseline.argmax(axis=1) == truth, inference.held_out.argmax(axis=1) == truth
    won, lost = int((is_right & ~was_right).sum()), int((was_right & ~is_right).sum())
    gain = (won - lost) / len(truth)
    # McNemar's test: only the labels on which the two differ are evidence.
    doubt = "" if abs(won - lost) > 2 * np.sqrt(won + lost) else ", too few to be sure of on these labels"
    points = round(100 * abs(gain))
    effect = f"{'added' if gain > 0 else 'cost'} {points} point{'s' * (points > 1)}{doubt}"
    line = (
        f"On the held-out labels, the labeled rows alone score {was_right.mean():.0%}: "
        f"the unlabeled rows {effect if points else 'changed nothing'}."
    )
    return inference.adding(
        explanation=[*lines, line],
        labeled_only=round(float(was_right.mean()), 4),
        gain=round(gain, 4),
    )
