"""What needs the local extra, on real models. `make test-local` runs these."""

import pytest

import ragjury
from ragjury import InputError, _local
from tests.support.scoring import score, scores

pytestmark = pytest.mark.skipif(not _local.is_installed(), reason="needs the local extra")

SMALL = "cross-encoder/ms-marco-MiniLM-L6-v2"
MATCH = "Brazil beat Germany in the final. The coach bought a large house near the sea."


def test_the_model_tier_sees_swapped_roles_and_a_paraphrase(cli, write):
    answers = ["Germany beat Brazil in the final.", "The coach purchased a big home by the ocean."]
    rows = [
        {"id": n, "question": "Who won the final?", "answer": answer, "contexts": [MATCH]}
        for n, answer in enumerate(answers)
    ]
    fast = ragjury.evaluate(rows).cases()["groundedness"]
    cli("evaluate", write("r.jsonl", rows), "--grounding", "model")
    model = ragjury.load_run("r").score("grounding").cases()
    assert model["groundedness"]["0"] < 0.5 < fast["0"]
    assert model["groundedness"]["1"] > 0.5 > fast["1"]
    assert 0 < model["chunk_relevance"]["0"] < 1
    alone = ragjury.evaluate(rows[1:], grounding="model").cases()
    assert alone["groundedness"]["1"] == model["groundedness"]["1"]


@pytest.fixture
def token_model(tmp_path):
    """A real model of a few weights, set to mark the word "moon" and nothing else."""
    import torch
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(SMALL)
    sizes = {"hidden_size": 2, "num_attention_heads": 1, "num_hidden_layers": 0}
    config = transformers.BertConfig(max_position_embeddings=66, **sizes)
    model = transformers.BertForTokenClassification(config)
    with torch.no_grad():
        for name, weights in model.named_parameters():
            weights.fill_(float("LayerNorm.weight" in name))
        vectors = model.bert.embeddings.word_embeddings.weight
        vectors[:, 0] = 1
        vectors[tokenizer.vocab["moon"], 1] = 2
        model.classifier.weight.copy_(4 * torch.eye(2))
    for part in (tokenizer, model):
        part.save_pretrained(tmp_path / "token-model")
    return str(tmp_path / "token-model")


def test_a_users_token_model_reads_long_texts_in_windows(token_model):
    answer = "Rivers flow to the sea. " * 30 + "They reach the moon too."
    case = {"answer": answer, "contexts": ["Rivers flow past the moon. " * 60]}
    (groundedness,) = scores(
        "groundedness", [case], grounding={"tier": "model", "token_model": token_model}
    )
    assert [answer[start:end] for _, start, end in groundedness.spans] == ["moon"]
    assert groundedness.value == pytest.approx(30 / 31, abs=0.01)


def test_a_model_that_cannot_be_used_is_explained(tmp_path):
    case = {"answer": "Germany beat Brazil in the final.", "contexts": [MATCH]}
    for setting, name, cause in (
        ("nli_model", str(tmp_path), "cannot be loaded"),
        ("nli_model", SMALL, "no labels entailment"),
    ):
        with pytest.raises(InputError, match=cause):
            scores("groundedness", [case], grounding={"tier": "model", setting: name})


def test_bertscore_equals_bert_score():
    import bert_score

    pairs = [("A cat sat on the mat.", "The kitten lay on a rug."), ("Rain fell.", "Prices rose.")]
    *_, expected = bert_score.score(*map(list, zip(*pairs, strict=True)), SMALL, num_layers=4)
    cases = [{"answer": answer, "reference": [reference]} for answer, reference in pairs]
    results = scores("bertscore", cases, meaning={"bertscore_model": SMALL, "bertscore_layer": 4})
    assert [result.value for result in results] == pytest.approx(expected.tolist(), abs=1e-5)


def test_semantic_similarity_goes_by_meaning_across_languages():
    alike, korean, other = (
        score("semantic_similarity", answer=answer, reference=["The cat is asleep."]).value
        for answer in ("A kitten is napping.", "고양이가 자고 있다.", "The rate is rising. " * 300)
    )
    assert min(alike, korean) > 0.6 > 0.3 > other
