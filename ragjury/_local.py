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

# This is enough to keep a processor busy, and little enough for a laptop's memory.
_TOKENS_PER_BATCH = 4_096
# A batch is padded to its longest text, so its texts should be of similar lengths.
_MAX_LENGTH_RATIO = 1.2


def is_installed() -> bool:
    """Whether the `local` extra is installed."""
    return all(find_spec(name) for name in ("torch", "transformers"))


def require(purpose: str) -> None:
    """Raise an `InputError` that names `purpose` unless the `local` extra is installed."""
    if not is_installed():
        raise InputError(f'{purpose} needs the local extra: pip install ".[local]" in a clone.')


class LocalModel:
    """A Hugging Face model with its tokenizer, on the GPU if there is one.

    Args:
        name: A name on the Hugging Face Hub, or a folder.
        auto_class: The transformers class that loads it, such as "AutoModel".
        quantised: Whether to quantise it to eight bits when it runs on the CPU.
    """

    def __init__(self, name: str, auto_class: str, quantised: bool) -> None:
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        import torch
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        location = str(Path(name).expanduser()) if name.startswith("~") else name
        try:
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(location)
            self.model, loading = getattr(transformers, auto_class).from_pretrained(
                location, dtype=torch.float32, output_loading_info=True
            )
        except (OSError, ValueError, KeyError, RuntimeError) as error:
            is_folder = Path(location).is_dir() or location.startswith((".", "/"))
            cause = (
                f"The model {short_repr(name, 200)} cannot be loaded: {str(error).splitlines()[0]}"
            )
            error_class = InputError if is_folder else ServiceError
            raise error_class(cause) from None
        if any("classifier" in key for key in loading["missing_keys"]):
            raise InputError(f"The model {short_repr(name, 200)} was not trained for this task.")
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        self.model.eval().to(self.device)
        self.is_quantised = quantised and self.device == "cpu"
        if self.is_quantised:
            self._quantise()
        positions = getattr(self.model.config, "max_position_embeddings", 512)
        self.max_tokens: int = min(self.tokenizer.model_max_length, positions - 2, 4_096)

    def _quantise(self) -> None:
        """Quantise the linear layers of the transformer blocks to eight bits."""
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

    def run(self, windows: Sequence[Any], layer: int | None = None) -> list[Any]:
        """For each window, an array of its logits, or with `layer` of its tokens' vectors there."""
        import torch

        arrays: list[Any] = [None] * len(windows)
        for batch in _batches_by_length([len(window["input_ids"]) for window in windows]):
            inputs = self.tokenizer.pad([windows[index] for index in batch], return_tensors="pt")
            with torch.inference_mode():
                output = self.model(
                    **inputs.to(self.device), output_hidden_states=layer is not None
                )
            rows = (output.logits if layer is None else output.hidden_states[layer]).cpu().numpy()
            masks = inputs["attention_mask"].cpu().numpy()
            for index, row, mask in zip(batch, rows, masks, strict=True):
                # An output with a row per token includes the padding, which is cut off.
                arrays[index] = row[mask > 0] if row.ndim == 2 else row
        return arrays

    def mean_loss(self, ids: Sequence[int]) -> float:
        """A language model's mean loss on each token after the first, in nats."""
        import torch

        total = 0.0
        step = min(self.max_tokens, 1_024) - 1
        for start in range(0, len(ids) - 1, step):
            window = torch.tensor([ids[start : start + step + 1]], device=self.device)
            with torch.inference_mode():
                logits = self.model(input_ids=window).logits[0, :-1]
                loss = torch.nn.functional.cross_entropy(logits, window[0, 1:], reduction="sum")
            total += float(loss)
        return total / (len(ids) - 1)

    def split_text(self, text: str, max_tokens: int) -> list[str]:
        """Cut a text into consecutive parts of at most `max_tokens` tokens."""
        encoding = self.tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)
        cuts = [start for start, _ in encoding["offset_mapping"][max_tokens::max_tokens]]
        return [text[start:end] for start, end in pairwise([0, *cuts, len(text)])]

    def encode(self, text: str, beside: str | None = None, *, first: bool = True) -> Any:
        """Tokenise `text` into as many windows as it needs, each paired with `beside` if given.

        `first` says whether `text` comes before `beside` in each window.
        """
        if beside is None:
            texts = [text]
        elif first:
            texts = [text, beside]
        else:
            texts = [beside, text]
        return self.tokenizer(
            *texts,
            truncation="only_first" if first else "only_second",
            max_length=self.max_tokens,
            stride=0 if beside is None else self.max_tokens // 16,
            return_overflowing_tokens=True,
            return_offsets_mapping=True,
        )

    def windows(self, text: str, beside: str | None = None, *, first: bool = True) -> list[Any]:
        """The windows of `encode`, one by one, in the form that `run` takes."""
        encoding = self.encode(text, beside, first=first)
        keys = [key for key in self.tokenizer.model_input_names if key in encoding]
        return [
            {key: encoding[key][index] for key in keys}
            for index in range(len(encoding["input_ids"]))
        ]


def _batches_by_length(sizes: Sequence[int]) -> Iterator[list[int]]:
    """Group the indices of texts of these sizes into batches of similar length."""
    batch: list[int] = []
    for index in sorted(range(len(sizes)), key=sizes.__getitem__):
        is_full = (len(batch) + 1) * sizes[index] > _TOKENS_PER_BATCH
        if batch and (is_full or sizes[index] > _MAX_LENGTH_RATIO * sizes[batch[0]]):
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


@lru_cache(maxsize=4)
def load_model(name: str, auto_class: str, quantised: bool = False) -> LocalModel:
    """Load a model, or reuse one of the last few that were loaded."""
    return LocalModel(name, auto_class, quantised)
