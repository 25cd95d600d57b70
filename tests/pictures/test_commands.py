"""Tables of pictures through the commands, with a tiny model."""

import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

import sslcli
from sslcli.budget.pool import Pool
from sslcli.budget.session import Session
from sslcli.errors import SslError
from sslcli.formats.class_folders import write_folders
from sslcli.formats.reading import read_table
from sslcli.options import ColumnOptions
from sslcli.pictures.cells import picture_columns
from sslcli.workspace.listed_folder import table_for_folder
from tests.budget.commands import ssl
from tests.pictures.tiny import write_model, write_pictures
from tests.support import read_text_table


@pytest.fixture
def truth(monkeypatch):
    """data/t.csv, whose first nine rows are labeled."""
    write_model("model")
    monkeypatch.setenv("SSLCLI_EMBED", str(Path("model").absolute()))
    classes = {f"files/{name}": color for name, color in write_pictures("data/files").items()}
    frame = pd.DataFrame({"image": list(classes), "label": list(classes.values())})
    frame.assign(label=frame["label"][:9]).to_csv("data/t.csv", index=False)
    Path("out").mkdir()
    return frame["label"]


def notes_of(summary):
    return " ".join(summary["notes"])


def test_paths_hold_down_a_pipe_and_in_another_folder(truth, shell):
    shell("ssl build-graph data/t.csv | ssl self-train -o out/l.csv")
    assert read_text_table("out/l.csv")["label_pseudo"].tolist() == truth.tolist()
    Path("moved").mkdir()
    for folder in ("data", "out"):
        shutil.move(folder, "moved")
    ssl("report moved/out/l.csv -o r.html")
    page = Path("r.html").read_text()
    assert len(set(re.findall(r"data:image/jpeg;base64,[^\"]+", page))) == 45
    assert page.count('class="gallery"') == 3
    for batch in ("a.csv", "moved/a.xlsx"):
        ssl(f"audit moved/out/l.csv --budget 5 -o {batch}")
        assert picture_columns(read_table(batch)) == ["image"]


def test_faulty_pictures_are_named_and_get_no_label(truth, caplog):
    Path("data/files/20.png").unlink()
    Path("data/files/21.png").write_bytes(Path("data/files/21.png").read_bytes()[:200])
    Path("data/files/22.png").write_bytes(b"P5 60000 60000 255 ")
    table = read_text_table("data/t.csv").assign(id=range(45))
    table.loc[[23, 24], "image"] = ["https://pictures.invalid/a.png", ""]
    table.to_csv("data/t.csv", index=False)
    labeled = ssl("label data/t.csv --id id -o l.csv --save-model m.ssl")
    selected = ssl("select data/t.csv --id id --budget 3 -o b.csv")
    ssl("predict data/t.csv --model m.ssl -o p.csv")
    for said in (notes_of(labeled), notes_of(selected), caplog.text):
        assert "files/20.png (line 22) is missing; files/21.png (line 23) is damaged; files/22.png" in said
        assert re.search(r"megapixels; https.* never fetches; line 26 has none", said)
    for output in map(read_text_table, ("l.csv", "p.csv")):
        assert output["label_pseudo"].tolist() == truth.mask(truth.index.isin(range(20, 25)), "").tolist()
        assert output["label_confidence"][20:25].astype(float).max() < 0.34
    assert set(read_text_table("l.csv")["label_source"][20:25]) == {"unreadable"}


def test_nobody_is_asked_about_a_picture_that_cannot_be_read(truth):
    for number in range(20, 25):
        Path(f"data/files/{number}.png").unlink()
    for strategy in ("auto", "random"):
        ssl(f"select data/t.csv --strategy {strategy} --budget 100 -o b.csv")
        asked = read_text_table("b.csv")["image"]
        assert len(asked) > 5 and all(Path("data", name).exists() for name in asked)
    session, rows = Session(Pool(read_table("data/t.csv"), ColumnOptions()), 100), set()
    session.journal.close()
    while question := session.queue.next():
        rows.add(question.row)
    assert len(rows) == len(asked) and rows.isdisjoint(range(20, 25))


def test_a_stored_graph_notices_a_changed_picture(truth):
    ssl("build-graph data/t.csv -o g.parquet")
    assert ssl("build-graph data/t.csv -o g.parquet")["graph"]["reused"]
    ssl("propagate g.parquet -o l.csv")
    shutil.copy("data/files/0.png", "data/files/20.png")
    for command in ("propagate g.parquet", "propagate data/t.csv --graph g.parquet"):
        with pytest.raises(SslError, match="picture files of 'image' have changed"):
            ssl(f"{command} -o l.csv")
    assert not ssl("build-graph data/t.csv -o g.parquet")["graph"]["reused"]


def test_pictures_are_sorted_into_folders_of_copies(truth):
    Path("data/files/20.png").unlink()
    Path("data/t.csv").write_text(Path("data/t.csv").read_text().replace("blue", "../blue"))
    ssl("label data/t.csv --format folders -o sorted")
    wanted = {
        f"sorted/{color.replace('blue', '%2E.%2Fblue')}/{row}.png" for row, color in truth.drop(20).items()
    }
    assert set(map(str, Path("sorted").glob("*/*"))) == wanted
    assert all(Path(name).read_bytes() == Path("data/files", Path(name).name).read_bytes() for name in wanted)
    with pytest.raises(SslError, match="sorted exists"):
        ssl("label data/t.csv --format folders -o sorted")


def test_pictures_of_one_name_are_both_kept_and_other_files_are_not_copied():
    for folder in ("a", "b"):
        write_pictures(folder, 2)
    Path("notes").write_text("no picture")
    Path("t.csv").write_text("image,label\na/0.png,x\nb/0.png,x\nb/1.png,\nnotes,x\n")
    write_folders([read_table("t.csv")], Path("out"))
    assert sorted(map(str, Path("out").glob("*/*"))) == [
        "out/unlabeled/1.png",
        "out/x/0-2.png",
        "out/x/0.png",
    ]


def test_a_cameras_underscore_hides_no_picture():
    write_pictures("photos", 2)
    Path("photos/0.png").rename("photos/_DSC0001.png")
    assert read_table("photos").data["image"].to_pylist() == ["photos/1.png", "photos/_DSC0001.png"]


def test_a_folder_is_not_read_past_the_answers_beside_it(truth):
    path = table_for_folder(Path("data/files"))
    ssl("select data/files --budget 2 -o b.csv")
    read_text_table(path).assign(label="red").to_csv(path, index=False)
    with pytest.raises(SslError, match=r"files\.csv has labels"):
        ssl("label data/files -o l.csv")
    assert table_for_folder(Path("data/files")) == path


def test_hugging_faces_layout_gives_what_paths_do(truth):
    frame = pd.read_csv("data/t.csv")
    frame["image"] = [{"bytes": Path("data", name).read_bytes(), "path": None} for name in frame["image"]]
    frame.to_parquet("t.parquet")
    ssl("label data/t.csv -o paths.csv")
    shutil.rmtree("data/files")
    ssl("label t.parquet -o records.csv")
    wanted = pd.read_csv("paths.csv")["label_confidence"].tolist()
    assert pd.read_csv("records.csv")["label_confidence"].tolist() == pytest.approx(wanted, abs=0.02)
    assert sslcli.label(frame)["label_pseudo"].tolist() == truth.tolist()
    # CSV spells the records out, and they are still pictures.
    assert "data:image/jpeg" in sslcli.html_report(pd.read_csv("records.csv"))


def test_a_folder_is_a_table_that_lends_its_labels(truth):
    for number, color in truth[:15].items():
        folder = Path(
            "photos", *([["train", color], [color, "2020"]][number % 2] if number < 9 else ["Unlabeled"])
        )
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(f"data/files/{number}.png", folder / f"{number}.PNG")
    for name in ("notes.txt", ".DS_Store", "._1.png"):
        Path("photos", name).write_text("x")
    assert "as no pictures or not named in UTF-8: 'notes.txt'." in notes_of(ssl("label photos -o l.csv"))
    labeled = read_text_table("l.csv")
    assert labeled["label_pseudo"].tolist() == [truth[int(Path(name).stem)] for name in labeled["image"]]
    assert ((labeled["label"] == "").sum(), all(map(Path.is_file, map(Path, labeled["image"])))) == (6, True)
    for command in ("label data/files --with photos", "transfer data/files --source photos"):
        ssl(f"{command} -o out/l.csv")
        labeled = read_text_table("out/l.csv")
        assert labeled["label_pseudo"].tolist() == [truth[int(Path(name).stem)] for name in labeled["image"]]


def test_similar_finds_like_pictures(truth):
    write_pictures("new", 3, seed=1)
    for option in ("--row files/2.png", "--query new/2.png"):
        ssl(f"similar data/t.csv {option} -o s.csv")
        assert {truth[int(Path(name).stem)] for name in read_text_table("s.csv")["image"]} == {"blue"}
    with pytest.raises(SslError, match=r"new/9\.png is missing"):
        ssl("similar data/t.csv --query new/9.png")


def test_paths_are_never_read_as_words(truth, monkeypatch):
    table = read_text_table("data/t.csv").assign(x=truth.factorize()[0] + truth.index / 99)
    table.assign(image="https://pictures.invalid/" + table["image"]).to_csv("urls.csv", index=False)
    table.to_csv("lost.csv", index=False)
    table.to_csv("data/both.csv", index=False)
    table.assign(image="Somebody could not open the file " + table["image"]).to_csv("log.csv", index=False)
    assert "Used as text: image" in ssl("label log.csv --embed none -o l.csv")["text"]
    assert "never fetches" in ssl("label urls.csv -o l.csv")["text"]
    assert "pictures that are missing" in ssl("label lost.csv -o l.csv")["text"]
    with pytest.raises(SslError, match="start from the table's folder"):
        ssl("label lost.csv --pictures image -o l.csv")

    monkeypatch.setenv("SSLCLI_EMBED", "auto")
    monkeypatch.setattr("sslcli.embeddings.model_files.find_spec", lambda name: None)
    assert "sslcli[image]" in notes_of(ssl("label data/both.csv -o l.csv"))
    with pytest.raises(SslError, match=r"sslcli\[image\]"):
        ssl("label data/t.csv -o l.csv")


def test_files_without_an_ending_need_the_option(truth):
    for file in list(Path("data/files").iterdir()):
        file.rename(file.with_suffix(""))
    Path("data/t.csv").write_text(Path("data/t.csv").read_text().replace(".png", ""))
    ssl("label data/t.csv --pictures image -o l.csv")
    assert read_text_table("l.csv")["label_pseudo"].tolist() == truth.tolist()
