"""Labeling pictures: accuracy beside logistic regression, `select` beside random rows, and embedding speed.

python -m tests.benchmarks.pictures FILE.parquet [--seeds 0 1 2] [--peer PYTHON]

FILE is in Hugging Face's layout, with every `label` filled. PYTHON has transformers and PyTorch installed.
"""

import argparse
import io
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import StandardScaler

import sslcli
from sslcli.embeddings.picture_model import DEFAULT, PICTURE_MODELS, PictureModel
from sslcli.formats.reading import read_table
from sslcli.pictures.cells import Pictures
from sslcli.resources import limited_threads

PER_CLASS = 4
ROUNDS = 4  # as in annotate
PHOTO = (4000, 3000)
# What a user would write. It saves the codes, and prints the CPU seconds that they took after loading.
PEER = """
import sys, time, numpy, torch
from PIL import Image
from transformers import AutoImageProcessor, AutoModel
torch.set_num_threads(1)
name, output, *files = sys.argv[1:]
processor, model = AutoImageProcessor.from_pretrained(name), AutoModel.from_pretrained(name)
start, codes = time.process_time(), []
with torch.inference_mode():
    for at in range(0, len(files), 8):
        images = [Image.open(file).convert("RGB") for file in files[at : at + 8]]
        codes.append(model(**processor(images=images, return_tensors="pt")).pooler_output)
numpy.save(output, torch.cat(codes).numpy())
print(time.process_time() - start)
"""


def labeled(frame, given):
    filled = sslcli.label(frame.assign(label=frame["label"].where(given)))
    return 100 * (filled["label_pseudo"] == frame["label"])[~given].mean()


def selected(frame, budget, rounds, seed):
    given = np.zeros(len(frame), bool)
    for _ in range(rounds):
        known = frame.assign(label=frame["label"].where(given))
        given |= frame.index.isin(sslcli.select(known, budget=budget // rounds, seed=seed).index)
    return given


def regressed(codes, truth, given):
    fitted = LogisticRegression(max_iter=1000).fit(codes[given], truth[given])
    return 100 * fitted.score(codes[~given], truth[~given])


def accuracy(frame, codes, seed):
    frame = frame.sample(frac=1, random_state=seed)
    codes, truth = codes[frame.index], frame["label"].to_numpy()
    given, at = (frame.groupby("label").cumcount() < PER_CLASS).to_numpy(), np.arange(len(frame))
    budget = int(given.sum())
    # Names that differ from seed to seed give `select` another random order.
    frame["image"] = [{**each, "path": f"{seed}-{each['path']}"} for each in frame["image"]]
    return {
        "label": labeled(frame, given),
        "regression": regressed(codes, truth, given),
        "standardized": regressed(StandardScaler().fit_transform(codes), truth, given),
        "selected at once": labeled(frame, selected(frame, budget, 1, seed)),
        "selected in rounds": labeled(frame, selected(frame, budget, ROUNDS, seed)),
        "random rows": labeled(frame, at < budget),
    }


def speed(frame, peer, size=None):
    """Pictures a second on one core, and the cross-validated accuracy of each side's codes."""
    with tempfile.TemporaryDirectory() as folder, limited_threads(1):
        os.environ["SSLCLI_CACHE"], files = folder, [f"{folder}/{at}.jpg" for at in range(len(frame))]
        for file, image in zip(files, frame["image"], strict=True):
            Path(file).write_bytes(image["bytes"])
            if size:
                Image.open(io.BytesIO(image["bytes"])).resize(size).save(file, quality=90)
        pd.DataFrame({"image": files}).to_csv(f"{folder}/t.csv", index=False)
        model = PictureModel(PICTURE_MODELS.folder(DEFAULT))
        assert model.probe.any()
        start = time.process_time()
        ours = model.embed(Pictures.of(read_table(f"{folder}/t.csv"), "image"))
        seconds = time.process_time() - start
        command = [peer, "-c", PEER, DEFAULT, f"{folder}/codes.npy", *files]
        theirs = float(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
        sides = {"ssl": (ours, seconds), "transformers": (np.load(f"{folder}/codes.npy"), theirs)}
    for name, (codes, seconds) in sides.items():
        line = f"{name}, {size or 'as stored'}: {len(files) / seconds:.1f} pictures a second"
        if not size:
            standard, learner = StandardScaler().fit_transform(codes), LogisticRegression(max_iter=1000)
            line += f", {100 * cross_val_score(learner, standard, frame['label']).mean():.1f}% right"
        print(line)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file")
    parser.add_argument("--seeds", type=int, nargs="*", default=[0, 1, 2])
    parser.add_argument("--peer")
    arguments = parser.parse_args()
    frame = pd.read_parquet(arguments.file)
    model = PictureModel(PICTURE_MODELS.folder(PICTURE_MODELS.fetch(DEFAULT)))
    if arguments.seeds:
        codes = model.embed(Pictures.of(read_table(arguments.file), "image"))
        board = pd.DataFrame({seed: accuracy(frame, codes, seed) for seed in arguments.seeds})
        print(board.assign(mean=board.mean(axis=1)).round(1).to_string())
    if arguments.peer:
        speed(frame[-400:], arguments.peer)
        speed(frame[-16:], arguments.peer, PHOTO)


if __name__ == "__main__":
    main()
