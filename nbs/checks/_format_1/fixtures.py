"""Stored runs of format version 1, and the outputs that they must give in every later release.

`runs.zip` and `expected.json` were written by this script with the package of commit e89034e on `PYTHONPATH`.
Never regenerate them with a later version. The script uses public names only, so `../compatibility.ipynb` imports
the run definitions and `compute_outputs` from it.
"""

import json
import shutil
import tempfile
from contextlib import chdir, suppress
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import timm
import torch
import transformers
from torch.optim.optimizer import register_optimizer_step_post_hook

import qft_nbs

COMMON = {"preset": "tiny", "device": "cpu", "cache": "cache", "evaluate": False}
PRETRAIN = {"studies": "phantoms/studies.csv", "width": 16, "queries": 4, "embedding_size": 8, "learning_rate": 0.02}
TRANSFER = {"encoder": "resnet", "dataset": "phantoms/masks", "width": 16, "fine_tune": True, "epochs": 6}
VQA = {"datasets": "phantoms/vqa", "encoder": "resnet", "question_encoder": "bert", "outputs": 8, "attention_width": 8}
REDACTED = {"mask_out": "0,0,1,0.3", "trim": True, "samples": 4, "design": "thyroid-en", "patch_layers": 1}

# Run name: (command, options).
FINISHED_RUNS = {
    "pretrain": ("pretrain", PRETRAIN | {"encoder": "resnet", "epochs": 60, "patience": 60}),
    "pretrain-redacted": (
        "pretrain",
        PRETRAIN | REDACTED | {"encoder": "vit", "frozen_stages": 2, "views": 2, "epochs": 60, "patience": 60},
    ),
    "classify": ("transfer", TRANSFER | {"task": "classify", "mask_out": "0,0,1,0.3"}),
    "detect": ("transfer", TRANSFER | {"task": "detect"}),
    "segment": ("transfer", TRANSFER | {"task": "segment"}),
    "segment-vit": ("transfer", TRANSFER | {"task": "segment", "encoder": "vit"}),
    "vqa": ("vqa_med", VQA | {"mask_out": "0,0,1,0.3"}),
}
REGULARIZED = {"frozen_stages": 1, "dropout": 0.1, "attention_dropout": 0.1, "buffer_size": 6, "encoder_rate": 0.5}
INTERRUPTED_RUNS = {
    "interrupted-pretrain": ("pretrain", PRETRAIN | REGULARIZED | {"encoder": "resnet", "epochs": 4}),
    "interrupted-classify": ("transfer", TRANSFER | {"task": "classify", "epochs": 3}),
    "interrupted-vqa": ("vqa_med", VQA | {"epochs": 4, "dropout": 0.1}),
}
INTERRUPTED_STEP = 5
SEEDED_RUNS = {
    "seeded-pretrain": ("pretrain", {"studies": "phantoms/studies.csv", "epochs": 3}),
    "seeded-detect": ("transfer", {"encoder": "small", "dataset": "phantoms/masks", "task": "detect", "epochs": 1}),
    "seeded-vqa": ("vqa_med", {"datasets": "phantoms/vqa", "epochs": 2}),
}


def run_command(name, command, options):
    return getattr(qft_nbs, command)(out=name, **COMMON | options)


def read_history(name):
    return pd.read_csv(Path(name, "history.csv")).drop(columns="seconds").to_dict("list")


def compute_outputs(name, command, options):
    """The outputs of the stored model `name` on the first phantom images."""
    model = qft_nbs.load(name, "cpu")
    images = sorted(Path("phantoms/images").iterdir())[:8]
    if command == "pretrain":
        reports = list(pd.read_csv("phantoms/studies.csv").report[:3])
        return {
            "reports": model.reports([images[:2], *images]),
            "answers": [model.ask(image, "Is there a nodule?").probabilities for image in images],
            "similarities": qft_nbs.similarities(model, images, reports).tolist(),
            "attention": qft_nbs.attention_map(model, images[0])[1][::16, ::16].tolist(),
            "questions": model.repertoire.questions,
        }
    if command == "vqa_med":
        return {"answers": [model.ask(image, "Is there a nodule?").probabilities for image in images]}
    predictions = [model.predict(image, threshold=0) for image in images]
    if options["task"] == "classify":
        return {"probabilities": [prediction.probabilities for prediction in predictions]}
    if options["task"] == "detect":
        return {"best_boxes": [prediction.boxes[0].tolist() for prediction in predictions]}
    return {"mask_areas": [float(np.mean(prediction.mask)) for prediction in predictions]}


def write_encoders():
    """Very small checkpoints with random weights, so that the stored models are small."""
    torch.manual_seed(0)
    resnet = {"channels": [8, 8, 12, 12], "stem_width": 8, "output_stride": 16, "zero_init_last": False}
    vit = {"patch_size": 16, "embed_dim": 16, "depth": 3, "reg_tokens": 1, "pre_norm": True, "img_size": 64}
    for name, architecture, arguments in [("resnet", "resnet10t", resnet), ("vit", "test_vit", vit)]:
        backbone = timm.create_model(architecture, num_classes=0, **arguments)
        timm.models._hub.save_for_hf(backbone, name, model_args=arguments, safe_serialization=True)
    words = sorted(set(" ".join(pd.read_csv("phantoms/vqa/questions.csv").question).lower().replace("?", "").split()))
    vocabulary = {word: index for index, word in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "?", *words])}
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.BertConfig(vocab_size=len(vocabulary), max_position_embeddings=32, **sizes)
    transformers.BertModel(config).save_pretrained("bert")
    transformers.BertTokenizer(vocabulary).save_pretrained("bert")


def run_until_interrupted(name, command, options):
    steps = count(1)

    def interrupt(*_):
        if next(steps) == INTERRUPTED_STEP:
            raise InterruptedError

    with register_optimizer_step_post_hook(interrupt), suppress(InterruptedError):
        run_command(name, command, options)
    assert Path(name, "checkpoint.ckpt").exists() and not Path(name, "model").exists()


def write_fixtures(output_directory):
    qft_nbs.write_phantoms("phantoms", 30)
    write_encoders()
    outputs, histories = {}, {}
    for name, (command, options) in FINISHED_RUNS.items():
        run_command(name, command, options)
        Path(name, "checkpoint.ckpt").unlink()
        outputs[name] = compute_outputs(name, command, options)
    for name, (command, options) in (SEEDED_RUNS | INTERRUPTED_RUNS).items():
        run_command(name, command, options)
        histories[name] = read_history(name)
        shutil.rmtree(name)
    for name, (command, options) in INTERRUPTED_RUNS.items():
        run_until_interrupted(name, command, options)
    shutil.rmtree("cache")
    shutil.make_archive(output_directory / "runs", "zip")
    (output_directory / "expected.json").write_text(json.dumps({"outputs": outputs, "histories": histories}) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as working_directory, chdir(working_directory):
        write_fixtures(Path(__file__).parent)
