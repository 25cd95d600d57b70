"""A tiny vision transformer with random weights, and pictures whose color it can tell apart."""

import json
from pathlib import Path

import numpy as np
from PIL import Image

WIDTH, PATCH, SIDE, HEADS, LAYERS = 32, 4, 16, 2, 2
COLORS = {"red": (220, 40, 40), "green": (40, 200, 60), "blue": (40, 60, 220)}
PARTS = {
    "dinov2": ("norm1", "norm2", "mlp.fc1", "mlp.fc2"),
    "vit": ("layernorm_before", "layernorm_after", "intermediate.dense", "output.dense"),
}


def write_model(folder, kind="dinov2", seed=0):
    """Returns the weights. DINOv2's grid of places is larger than the picture's, as in the real one."""
    from safetensors.numpy import save_file

    rng, weights = np.random.default_rng(seed), {}

    def add(name, *shape):
        weights[f"{name}.weight"] = rng.normal(len(shape) == 1, np.prod(shape[1:]) ** -0.5 / 2, shape)
        weights[f"{name}.bias"] = rng.normal(0, 0.1, shape[0])

    add("embeddings.patch_embeddings.projection", WIDTH, 3, PATCH, PATCH)
    add("layernorm", WIDTH)
    weights["embeddings.cls_token"] = rng.normal(size=(1, 1, WIDTH))
    weights["embeddings.position_embeddings"] = rng.normal(size=(1, 50 if kind == "dinov2" else 17, WIDTH))
    for layer in (f"encoder.layer.{number}" for number in range(LAYERS)):
        for part in ("attention.query", "attention.key", "attention.value", "output.dense"):
            add(f"{layer}.attention.{part}", WIDTH, WIDTH)
        for part, shape in zip(PARTS[kind], [[WIDTH], [WIDTH], [64, WIDTH], [WIDTH, 64]], strict=True):
            add(f"{layer}.{part}", *shape)
        for number in (1, 2) * (kind == "dinov2"):
            weights[f"{layer}.layer_scale{number}.lambda1"] = rng.uniform(0.5, 3, WIDTH)
    weights = {name: each.astype(np.float32) for name, each in weights.items()}
    (folder := Path(folder)).mkdir(exist_ok=True)
    save_file(
        {"vit." * (kind == "vit") + name: each for name, each in weights.items()},
        folder / "model.safetensors",
    )
    config = {"model_type": kind, "hidden_act": "gelu", "layer_norm_eps": 1e-6, "patch_size": PATCH}
    config |= {"num_attention_heads": HEADS, "num_hidden_layers": LAYERS}
    (folder / "config.json").write_text(json.dumps(config))
    settings = {
        "size": {"height": SIDE, "width": SIDE},
        "image_mean": [0.4, 0.5, 0.6],
        "image_std": [0.2] * 3,
    }
    (folder / "preprocessor_config.json").write_text(json.dumps(settings))
    return weights


def write_pictures(folder, count=45, seed=0):
    """Returns each file's name and class."""
    rng, truth = np.random.default_rng(seed), {}
    Path(folder).mkdir(parents=True, exist_ok=True)
    for number in range(count):
        truth[f"{number}.png"] = color = list(COLORS)[number % 3]
        pixels = rng.normal(COLORS[color], 25, (12, 20, 3)).clip(0, 255).astype(np.uint8)
        Image.fromarray(pixels).save(Path(folder, f"{number}.png"))
    return truth
