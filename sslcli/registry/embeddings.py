"""The methods of `embed`."""

from functools import partial

from sslcli.registry.method import Method, Option
from sslcli.registry.networks import DEVICE, EPOCHS

_embedding = partial(Method, "embed")
DIM = Option("dim", int, "Numbers in each row's code. Default: from the table.", least=1, most=4096)
MODEL = Option(
    "model", str, "A sentence model: a Hugging Face name, or a folder. Default: by the texts' language."
)

_HIDDEN = Option("hidden", str, "Units in each layer before the code, such as 256,64.")

AUTOENCODER = _embedding(
    "autoencoder",
    "embeddings.autoencoder:fit",
    "A network's narrow middle, from which it rebuilds the rows. Needs PyTorch.",
    (
        DIM,
        Option("kind", str, "Its design.", "denoising", choices=("denoising", "deep", "linear", "sparse")),
        _HIDDEN,
        Option(
            "noise",
            float,
            "The spread of the noise on a row. Default: 0.5 if denoising or deep.",
            least=0,
            most=10,
        ),
        Option(
            "neighbors",
            int,
            "Rebuild one of this many nearest rows; 0 is the row itself. Default: 5 if denoising or deep.",
            least=0,
            most=100,
        ),
        Option(
            "sparsity", float, "The penalty on the code's size. Default: 0.05 if sparse.", least=0, most=10
        ),
        EPOCHS,
        DEVICE,
    ),
)

RBM = _embedding(
    "rbm",
    "embeddings.rbm:fit",
    "The hidden units of a restricted Boltzmann machine. For pixels and flags. Needs PyTorch.",
    (
        DIM,
        _HIDDEN,
        Option("visible", str, "The columns' kind of unit.", "auto", choices=("auto", "binary", "gaussian")),
        Option("gibbs_steps", int, "The k of CD-k.", 1, least=1, most=1000),
        EPOCHS,
        DEVICE,
    ),
)

SENTENCE = _embedding(
    "sentence",
    "embeddings.sentence:fit",
    "A pretrained sentence model, for free text. Downloads it on first use.",
    (DIM, MODEL),
)

METHODS: tuple[Method, ...] = (
    _embedding("pca", "embeddings.pca:fit", "The directions in which the rows vary most.", (DIM,)),
    _embedding(
        "sparse-coding",
        "embeddings.sparse_coding:fit",
        "Each row as a sum of a few learned parts.",
        (DIM, Option("penalty", float, "More gives fewer parts to a row.", 0.15, least=0.001, most=1)),
    ),
    AUTOENCODER,
    RBM,
    SENTENCE,
)
