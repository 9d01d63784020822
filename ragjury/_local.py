"""Hugging Face models on this machine, for the `local` extra. torch loads on first use."""

import os
import warnings
from collections.abc import Iterator, Sequence
from functools import lru_cache
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from typing import Any

from ragjury._errors import InputError, ServiceError
from ragjury._formatting import short_repr

# Enough to keep a processor busy, and little enough for a laptop's memory.
_TOKENS_A_BATCH = 4_096
_MOST_PADDING = 1.2


def is_installed() -> bool:
    return all(find_spec(name) for name in ("torch", "transformers"))


def require(what: str) -> None:
    if not is_installed():
        raise InputError(f'{what} needs the local extra: pip install ".[local]" in a clone.')


class Network:
    """`kind` names the transformers class that loads it."""

    def __init__(self, name: str, kind: str, quantised: bool) -> None:
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        import torch
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        place = str(Path(name).expanduser()) if name.startswith("~") else name
        try:
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(place)
            self.model, loading = getattr(transformers, kind).from_pretrained(
                place, dtype=torch.float32, output_loading_info=True
            )
        except (OSError, ValueError, KeyError, RuntimeError) as error:
            is_folder = Path(place).is_dir() or place.startswith((".", "/"))
            cause = (
                f"The model {short_repr(name, 200)} cannot be loaded: {str(error).splitlines()[0]}"
            )
            raise (InputError if is_folder else ServiceError)(cause) from None
        if any("classifier" in key for key in loading["missing_keys"]):
            raise InputError(f"The model {short_repr(name, 200)} was not trained for this task.")
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        self.model.eval().to(self.device)
        self.is_quantised = quantised and self.device == "cpu"
        if self.is_quantised:
            self._quantise()
        positions = getattr(self.model.config, "max_position_embeddings", 512)
        self.longest: int = min(self.tokenizer.model_max_length, positions - 2, 4_096)

    def _quantise(self) -> None:
        import torch

        # A feed-forward block's last layer has outliers that eight bits would flatten.
        names = [
            name
            for name, module in self.model.named_modules()
            if isinstance(module, torch.nn.Linear) and ".layer." in name
            if "attention" in name or not name.endswith("output.dense")
        ]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            from torch.ao import quantization

            config = dict.fromkeys(names, quantization.per_channel_dynamic_qconfig)
            quantization.quantize_dynamic(self.model, config, inplace=True)

    def run(self, encoded: Sequence[Any], layer: int | None = None) -> list[Any]:
        """For each encoding, as an array: its logits, or with `layer` its tokens' vectors there."""
        import torch

        found: list[Any] = [None] * len(encoded)
        for batch in _by_length([len(one["input_ids"]) for one in encoded]):
            inputs = self.tokenizer.pad([encoded[n] for n in batch], return_tensors="pt")
            with torch.inference_mode():
                said = self.model(**inputs.to(self.device), output_hidden_states=layer is not None)
            table = (said.logits if layer is None else said.hidden_states[layer]).cpu().numpy()
            for row, own, n in zip(
                table, inputs["attention_mask"].cpu().numpy(), batch, strict=True
            ):
                found[n] = row[own > 0] if row.ndim == 2 else row
        return found

    def surprise(self, ids: Sequence[int]) -> float:
        """A language model's mean loss on each token after the first, in nats."""
        import torch

        total, step = 0.0, min(self.longest, 1_024) - 1
        for start in range(0, len(ids) - 1, step):
            window = torch.tensor([ids[start : start + step + 1]], device=self.device)
            with torch.inference_mode():
                logits = self.model(input_ids=window).logits[0, :-1]
                loss = torch.nn.functional.cross_entropy(logits, window[0, 1:], reduction="sum")
            total += float(loss)
        return total / (len(ids) - 1)

    def parts(self, text: str, most: int) -> list[str]:
        """The whole text, in pieces of at most so many tokens."""
        found = self.tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)
        starts = [0, *(start for start, _ in found["offset_mapping"][most::most]), len(text)]
        return [text[start:end] for start, end in pairwise(starts)]

    def encode(self, text: str, beside: str | None = None, *, first: bool = True) -> Any:
        """Windows that together hold all of `text`, each with `beside` after it, or before."""
        pair = (text,) if beside is None else (text, beside) if first else (beside, text)
        return self.tokenizer(
            *pair,
            truncation="only_first" if first else "only_second",
            max_length=self.longest,
            stride=0 if beside is None else self.longest // 16,
            return_overflowing_tokens=True,
            return_offsets_mapping=True,
        )

    def windows(self, text: str, beside: str | None = None, *, first: bool = True) -> list[Any]:
        """The same, as `run` takes them."""
        whole = self.encode(text, beside, first=first)
        keys = [key for key in self.tokenizer.model_input_names if key in whole]
        return [{key: whole[key][n] for key in keys} for n in range(len(whole["input_ids"]))]


def _by_length(sizes: Sequence[int]) -> Iterator[list[int]]:
    batch: list[int] = []
    for n in sorted(range(len(sizes)), key=sizes.__getitem__):
        is_full = (len(batch) + 1) * sizes[n] > _TOKENS_A_BATCH
        if batch and (is_full or sizes[n] > _MOST_PADDING * sizes[batch[0]]):
            yield batch
            batch = []
        batch.append(n)
    if batch:
        yield batch


@lru_cache(maxsize=4)
def network(name: str, kind: str, quantised: bool = False) -> Network:
    return Network(name, kind, quantised)
