"""--guess and --classes as users meet them: the cells, the commands and saved models."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sslcli
from sslcli.api.calls import Call
from sslcli.confidence.table_tasks import classes_of
from sslcli.errors import SslError
from sslcli.guesses.hint import guess_hint
from tests.benchmarks.guess_sources import noisy
from tests.budget.commands import in_scratch_folder, ssl  # noqa: F401
from tests.support import blobs, read_text_table

NAMES = np.array(["bird", "cat", "dog", ""], object)


def pets(labels=0, features=True, rows=240):
    """Three sources, right in 90%, 75% and 60% of the rows. The last speaks in half of them."""
    (points, truth), rng = blobs(rows=rows, columns=3, gap=3, classes=3), np.random.default_rng(0)
    frame = pd.DataFrame(points[:, : 3 * features].round(3)).add_prefix("x").assign(id=range(rows))
    for name, accuracy, coverage in (("good", 0.9, 1), ("fair", 0.75, 1), ("poor", 0.6, 0.5)):
        frame[f"by_{name}"] = NAMES[noisy(truth, accuracy, rng, coverage)]
    return frame.assign(label=np.where(rng.permutation(rows) < labels, NAMES[truth], "")), NAMES[truth]


def summary_of(result):
    return result.attrs["ssl_summary"]["labels"][0]


def test_a_process_labels_from_guesses_alone_and_claims_no_accuracy(shell, tmp_path):
    frame, truth = pets(features=False)
    frame.drop(columns="label").to_csv(tmp_path / "t.csv", index=False)
    shell("ssl label t.csv --guess 'by_*' --summary s.json | ssl audit --budget 20 -o audit.csv")
    column = json.loads((tmp_path / "s.json").read_text())["labels"][0]
    assert column["accuracy"] is None
    assert column["sources"] == {"blend": len(truth)}
    assert column["confidence"]["bands"][-1]["rows"] == 0
    rated = column["guesses"]
    assert [each["name"] for each in rated] == ["by_good", "by_fair", "by_poor"]
    assert [each["coverage"] for each in rated] == pytest.approx([1, 1, 0.5], abs=0.07)
    assert [each["accuracy"] for each in rated] == pytest.approx([0.9, 0.75, 0.6], abs=0.1)
    assert not any(name.startswith("by_") for name in read_text_table(tmp_path / "audit.csv"))


def read(cells, labels=(), **options):
    """The class that each of these guesses names, with "" for none; and the notes."""
    frame = pd.DataFrame({"guess": [*cells, *[""] * len(labels)], "label": [*[""] * len(cells), *labels]})
    workspace = Call("label", {"guess": "guess", **options}).workspace(frame.assign(id=range(len(frame))))
    classes = classes_of(workspace)
    tally = classes.votes.tally(len(classes.labels.names))[: len(cells)]
    return [classes.labels.names[row.argmax()] if row.any() else "" for row in tally], classes.labels.notes


@pytest.mark.parametrize(
    ("cells", "labels", "expected"),
    [
        (["Top up", "top-up,", "“a fee”", "**TOP_UP**"], ["top_up", "a_fee"], "top_up|top_up|a_fee|top_up"),
        (["cat", "cat", "“Cat”", "dog", "dog", "DOG;"], [], "cat|cat|cat|dog|dog|dog"),
        (["-", "#N/A", "<NA>", "???", "I don't know.", "-1.0", "NaN", "cat", "dog"], [], "|||||||cat|dog"),
        (["-", "+", "none", "?"], ["-", "+", "none"], "-|+|none|"),
        (["a", "b.", "A"], ["A", "B"], "A|B|A"),
        (["a", "A", "b"], ["A", "a", "B"], "a|A|B"),
        (["1.0", "0.0", "1"], [], "1|0|1"),
        ([".5", "5", "-5", "1-5", "1.5", "15"], [], ".5|5|-5|1-5|1.5|15"),
        ([".NET", "C", "C#", "C++", "*", "**"], [], ".NET|C|C#|C++|*|**"),
    ],
)
def test_what_a_cell_names(cells, labels, expected):
    assert read(cells, labels)[0] == expected.split("|")


def test_a_value_that_may_or_may_not_be_a_class_is_named():
    cells = ["none", "mild", "severe"]
    found, (note,) = read(cells)
    assert found == ["", "mild", "severe"]
    assert note.startswith("Read 'none' in the guesses as no opinion.")
    assert read(cells, classes=cells) == (cells, ())
    assert "also name 'error'" in read(["error", "mild"], ["mild", "severe"])[1][0]


def test_select_fills_its_budget_where_many_items_have_the_same_guess():
    frame = pets(features=False)[0][["id", "by_good"]]
    assert len(sslcli.select(frame, guess="by_good", budget=12)) == 12


def test_the_hint_knows_the_named_classes_and_passes_over_abstentions():
    frame = pets()[0][["x0", "by_poor", "label"]].replace({"by_poor": {"": "abstain"}})
    workspace = Call("label", {"classes": NAMES[:3]}).workspace(frame)
    assert guess_hint(workspace, workspace.labels[0])[0].endswith("--guess by_poor.")


def test_guesses_are_read_as_models_and_rules_write_them():
    frame, _ = pets()
    messy = frame.assign(
        by_good=[f'"{name.upper()}."' if row % 3 == 2 else name for row, name in enumerate(frame["by_good"])],
        by_poor=frame["by_poor"].mask(frame["by_poor"] == "", np.resize(["-1", "ABSTAIN", "n/a", " "], 240)),
    )
    messy.loc[frame.index[frame["by_poor"] == ""][0], "by_poor"] = "I cannot tell from this."
    clean, result = (sslcli.label(each, guess="by_*") for each in (frame, messy))
    pd.testing.assert_frame_equal(*(each.filter(like="label_") for each in (clean, result)))
    assert any("1 cell" in note and "I cannot tell" in note for note in summary_of(result)["notes"])


def test_numbered_guesses_give_numbered_labels():
    frame, truth = pets(features=False)
    numbers = frame.filter(like="by_").map({"": -1, "bird": 0, "cat": 1, "dog": 2}.get)
    result = sslcli.label(numbers, guess="by_*")["label_pseudo"]
    assert pd.api.types.is_integer_dtype(result)
    assert np.mean(NAMES[result.to_numpy(int)] == truth) > 0.85


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (np.arange(240) % 2 == 0, "holds 'true', 'false', and the classes are"),
        (np.resize(["x", "", ""], 240), "holds 'x', and the classes are"),
        (np.linspace(0, 1, 240), "holds no classes"),
        (np.linspace(0, 1, 240).round(1), "holds no classes"),
    ],
)
@pytest.mark.parametrize("labels", [0, 20])
def test_a_column_that_names_no_classes_is_refused(cells, message, labels):
    with pytest.raises(SslError, match=f"(?i){message}"):
        sslcli.label(pets(labels)[0].assign(other=cells), guess=["by_good", "other"])


def test_a_class_that_only_guesses_name_is_given_out():
    frame, truth = pets(30)
    result = sslcli.label(frame.assign(label=frame["label"].replace("dog", "")), guess="by_*")
    assert np.mean(result["label_pseudo"][truth == "dog"] == "dog") > 0.8


def test_classes_say_what_rules_of_one_class_leave_open():
    frame, truth = pets()
    frame = frame[["x0", "x1", "x2"]].assign(rule=frame["by_good"].where(frame["by_good"] == "cat", ""))
    with pytest.raises(SslError, match="name only 'cat'"):
        sslcli.label(frame, guess="rule")
    for options in ({"classes": ["cat", "other"]}, {"find": "cat"}):
        assert (
            np.mean(
                (sslcli.label(frame, guess="rule", **options)["label_pseudo"] == "cat") == (truth == "cat")
            )
            > 0.85
        )


def test_a_file_of_classes_means_the_same_as_their_names():
    pets(12)[0].to_csv("t.csv", index=False)
    Path("classes.csv").write_text(
        "class,description\nbird,it flies\ncat,it purrs\ndog,it barks\nfish,it swims\n"
    )
    for classes in ("classes.csv", "bird,cat,dog,fish"):
        assert ssl(f"select t.csv --classes {classes} --budget 3 -o b.csv")["missing"] == ["fish"]
    assert "No row has the label 'fish'" in ssl("label t.csv --classes classes.csv -o out.csv")["text"]


def test_a_column_of_the_same_classes_gets_a_hint():
    frame, rng = pets(30)[0].drop(columns=["by_fair", "by_poor"]), np.random.default_rng(5)
    frame["neighbors_pet"] = rng.choice(NAMES[:3], len(frame))
    (note,) = sslcli.label(frame).attrs["ssl_summary"]["notes"]
    assert note.startswith("'by_good' holds the same classes")
    assert note.endswith("--guess by_good.")
    assert not sslcli.label(frame, guess="by_good").attrs["ssl_summary"]["notes"]


def test_ignoring_the_guesses_takes_back_the_recipes_option():
    labeled = sslcli.label(pets()[0], guess="by_*")
    assert len(summary_of(sslcli.label(labeled))["guesses"]) == 3
    labeled["label"] = pets(12)[0]["label"]
    assert summary_of(sslcli.label(labeled, ignore="by_*"))["guesses"] == []


def test_select_and_check_go_for_the_rows_that_are_wrong():
    frame, truth = pets(features=False)
    wrong = sslcli.label(frame, guess="by_*")["label_pseudo"] != truth
    batch = sslcli.select(frame, guess="by_*", budget=20)
    assert wrong[batch.index].mean() > 2 * wrong.mean()
    assert "by_good" not in batch
    listed = sslcli.check(pets()[0].drop(columns=["by_good", "by_poor"]), guess="by_fair")
    assert set(listed["label_issue"]) == {"guess"}
    assert len(listed) > 15
    assert np.mean(listed["by_fair"] != truth[listed.index]) > 0.7


@pytest.mark.parametrize("features", [True, False])
def test_a_saved_model_uses_the_guesses_that_new_rows_have(features):
    whole, truth = pets(40, features, rows=480)
    frame, truth = whole[::2], truth[1::2]
    labeled = sslcli.label(frame, guess="by_*", save_model="m.ssl")[frame["label"] == ""]
    again = sslcli.predict(frame, model="m.ssl").loc[labeled.index]
    assert np.mean(again["label_pseudo"] == labeled["label_pseudo"]) > 0.97
    assert np.abs(again["label_confidence"] - labeled["label_confidence"]).mean() < 0.05
    new = whole[1::2].drop(columns=["label", "by_poor"])
    assert np.mean(sslcli.predict(new, model="m.ssl")["label_pseudo"] == truth) > 0.88
    bare = new.drop(columns=["by_good", "by_fair"])
    if features:
        assert np.mean(sslcli.predict(bare, model="m.ssl")["label_pseudo"] == truth) > 0.75
    else:
        with pytest.raises(SslError, match="goes by guesses alone"):
            sslcli.predict(bare, model="m.ssl")


def test_count_plan_and_evaluate_learn_from_the_guesses():
    frame, _ = pets(60, features=False, rows=600)
    for each in sslcli.count(frame, guess="by_*")["classes"]:
        assert each["low"] < 1 / 3 < each["high"] < each["low"] + 0.2
    assert sslcli.plan(frame, guess="by_*")["now"]["accuracy"] > 0.8
    assert sslcli.evaluate(frame, guess="by_*", method="label")["accuracy"] > 0.8
