"""The methods of `embed`."""

from sslcli.registry.method import Method, Option

DIM = Option("dim", int, "Numbers in each row's code. Default: from the table.", least=1, most=4096)
MODEL = Option(
    "model", str, "An ONNX sentence model: a Hugging Face name, or a folder.", "Xenova/all-MiniLM-L6-v2"
)

SENTENCE = Method(
    "embed",
    "sentence",
    "embeddings.sentence:fit",
    "A pretrained sentence model, for free text. Downloads it on first use.",
    (DIM, MODEL),
)

METHODS: tuple[Method, ...] = (
    Method("embed", "pca", "embeddings.pca:fit", "The directions in which the rows vary most.", (DIM,)),
    Method(
        "embed",
        "sparse-coding",
        "embeddings.sparse_coding:fit",
        "Each row as a sum of a few learned parts.",
        (DIM, Option("penalty", float, "More gives fewer parts to a row.", 0.15, least=0.001, most=1)),
    ),
    SENTENCE,
)
