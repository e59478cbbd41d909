"""Writes `checkpoints/`: a tiny random model of each architecture, and transformers' outputs.

Run it with the `peers` extra installed. The files are committed so that `make test` can compare
with transformers without installing PyTorch. One that exists is kept as it is.
"""

import io
import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import sentencepiece
import tokenizers
import torch
import transformers as hf

FOLDER = Path(__file__).with_name("checkpoints")
TEXTS = [
    "Ada Okafor flew to Lisbon.",
    "Zoë’s naïve CAFÉ, cafe\u0301 — 10\xa0km, 5\u202f%",
    "東京 と 서울 🙂 👍🏽 ΟΔΟΣ İstanbul",
    "tab\tnew\nline zero\u200bwidth soft\xadhyphen ﬁn ½ a$b^c " + "x" * 101,
]
SPACED = ["  it's   the  dog'll \n\n go\t to\u3000 2 's 12km!?  ", " ", "a\x85\x1cb"]
CORPUS = ["Ada Okafor flew to Lisbon on Monday.", "The old man sees a dog in the park, 東京 café."]
CORPUS += ["Der alte Mann sieht einen Hund.", "translate English to German: 10 km, 5 % Zoë’s"]
ENCODER = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
ENCODER |= {"intermediate_size": 24}
DISTILLED = {"dim": 16, "n_layers": 2, "n_heads": 2, "hidden_dim": 24}
T5 = {"d_model": 16, "num_layers": 2, "num_heads": 2, "d_kv": 6, "d_ff": 24}
T5 |= {"decoder_start_token_id": 0}
WAV2VEC2 = ENCODER | {"conv_dim": [8] * 7, "num_conv_pos_embeddings": 8}
WAV2VEC2 |= {"num_conv_pos_embedding_groups": 2, "vocab_size": 10}
LARGE = {"feat_extract_norm": "layer", "do_stable_layer_norm": True, "conv_bias": True}
LONGER = {"max_position_embeddings": 100}
MODERN = LONGER | {"num_hidden_layers": 3, "local_attention": 8, "classifier_pooling": "mean"}
MODERN |= {"pad_token_id": 1, "bos_token_id": 0, "cls_token_id": 0}
MODERN |= {"eos_token_id": 2, "sep_token_id": 2}
TAGS = dict(enumerate(["O", "B-PER", "I-PER", "I-LOC", "B-LOC"]))
LABELS = dict(enumerate(["POSITIVE", "NEGATIVE", "mixed"]))


def word_pieces(lower_case):
    letters = sorted({*"".join(TEXTS + CORPUS).replace("🙂", ""), *"abcdefghijklmnopqrstuvwxyzοδσ"})
    letters = [letter for letter in letters if letter.isprintable() and letter != " "]
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "Ada", "flew", "caf", "##bon", "##or"]
    pieces += letters + [f"##{letter}" for letter in letters if letter.isalnum()]
    return hf.BertTokenizer({piece: i for i, piece in enumerate(pieces)}, do_lower_case=lower_case)


def mpnet_pieces():
    pieces = ["<s>", "<pad>", "</s>", "<mask>", *sorted(word_pieces(True).get_vocab())]
    return hf.MPNetTokenizer({piece: i for i, piece in enumerate(pieces)})


def byte_level(modern=False):
    """ModernBERT's also composes accents, and has tokens for runs of spaces."""
    bpe, specials = tokenizers.ByteLevelBPETokenizer(), ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    bpe.train_from_iterator((CORPUS + TEXTS) * 2, 400, special_tokens=specials, show_progress=False)
    bpe.post_processor = tokenizers.processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    if modern:
        bpe.normalizer = tokenizers.normalizers.NFC()
        bpe.add_tokens(["   ", "  "])
    whole = tokenizers.Tokenizer.from_str(bpe.to_str())
    return hf.PreTrainedTokenizerFast(tokenizer_object=whole, unk_token="<unk>")


def unigram(name, kind, **ids):
    model, rules = io.BytesIO(), [(space, " ") for space in "\t\n\xa0\u202f\u200b"] + [("ﬁ", "fi")]
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(CORPUS * 3),
        model_writer=model,
        vocab_size=90,
        hard_vocab_limit=False,
        normalizer=sentencepiece.SentencePieceNormalizer(
            norm_map=rules, add_dummy_prefix=True, escape_whitespaces=True
        ),
        **ids,
    )
    folder = Path(tempfile.mkdtemp())
    (folder / name).write_bytes(model.getvalue())
    return kind.from_pretrained(folder), folder / name


def save(name, model, tokenizer=None):
    for weight in model.parameters():  # so that no bias is 0 and no scale is 1
        weight.data += torch.randn_like(weight) * 0.2
    model.eval().save_pretrained(FOLDER / name)
    if tokenizer:
        tokenizer.save_pretrained(FOLDER / name)
    return model


def expect(name, **values):
    rounded = json.dumps(values, default=lambda tensor: tensor.double().numpy().round(5).tolist())
    (FOLDER / name / "expected.json").write_text(rounded + "\n")


def encoder(name, kind, config, tokenizer):
    if (FOLDER / name).exists():
        return
    config.vocab_size = len(tokenizer)
    model, ids = save(name, kind(config), tokenizer), tokenizer(TEXTS + SPACED)["input_ids"]
    logits = [model(torch.tensor([row])).logits[0] for row in ids[:3]]
    expect(name, texts=TEXTS + SPACED, ids=ids, logits=logits)


def t5(name, tokenizer, **settings):
    if (FOLDER / name).exists():
        return
    config = hf.T5Config(vocab_size=len(tokenizer) + 3, **T5, **settings)
    model = hf.T5ForConditionalGeneration(config)
    if "tie_word_embeddings" in settings:
        model.lm_head.weight = torch.nn.Parameter(torch.randn_like(model.shared.weight))
    model, ids = save(name, model, tokenizer), tokenizer(TEXTS)["input_ids"]
    logits = model(torch.tensor(ids[1:2]), labels=torch.tensor(ids[:1])).logits[0]
    expect(name, texts=TEXTS, ids=ids, logits=logits)


def wav2vec2(name, **settings):
    if (FOLDER / name).exists():
        return
    model = save(name, hf.Wav2Vec2ForCTC(hf.Wav2Vec2Config(**WAV2VEC2, **settings)))
    symbols = ["<pad>", "<s>", "</s>", "<unk>", "|", *"OTSGP"]
    (FOLDER / name / "vocab.json").write_text(json.dumps({s: i for i, s in enumerate(symbols)}))
    features = hf.Wav2Vec2FeatureExtractor()
    features.save_pretrained(FOLDER / name)
    audio = np.sin(np.arange(5000) ** 1.5 / 300) / 4 + 0.1
    inputs = features(audio, sampling_rate=16000, return_tensors="pt").input_values
    expect(name, logits=model(inputs).logits[0])


def whisper(name):
    if (FOLDER / name).exists():
        return
    torch.manual_seed(1)
    model = json.loads((FOLDER / "ner-roberta/tokenizer.json").read_bytes())["model"]
    pieces = [piece for piece in model["vocab"] if not piece.startswith("<") or len(piece) == 1]
    specials = "endoftext startoftranscript en de transcribe startofprev nocaptions notimestamps"
    ids = {token: len(pieces) + index for index, token in enumerate(specials.split())}
    vocab = {piece: index for index, piece in enumerate([*pieces, "<|endoftext|>"])}
    tokenizer = hf.WhisperTokenizer(vocab, [tuple(merge) for merge in model["merges"]])
    tokenizer.add_tokens([f"<|{token}|>" for token in ids], special_tokens=True)
    sizes = {"layers": 2, "attention_heads": 2, "ffn_dim": 24}
    sizes = {f"{side}coder_{key}": value for side in ("en", "de") for key, value in sizes.items()}
    tokens = dict.fromkeys(("bos_token_id", "eos_token_id", "pad_token_id"), ids["endoftext"])
    tokens |= {"decoder_start_token_id": ids["startoftranscript"], "begin_suppress_tokens": [5]}
    config = hf.WhisperConfig(
        vocab_size=len(tokenizer),
        d_model=8,
        num_mel_bins=16,
        max_target_positions=24,
        **sizes,
        **tokens,
    )
    network = hf.WhisperForConditionalGeneration(config)
    network.generation_config = hf.GenerationConfig(
        lang_to_id={f"<|{code}|>": ids[code] for code in ("en", "de")},
        task_to_id={"transcribe": ids["transcribe"]},
        no_timestamps_token_id=ids["notimestamps"],
        **tokens,
    )
    network, features = save(name, network, tokenizer), hf.WhisperFeatureExtractor(16)
    features.save_pretrained(FOLDER / name)
    audio = np.sin(np.arange(5000) ** 1.5 / 300) / 4 + 0.1
    inputs = features(audio, sampling_rate=16000, return_tensors="pt").input_features
    previous = [ids[token] for token in ("startoftranscript", "de", "transcribe", "notimestamps")]
    previous += tokenizer(" Zoë flew", add_special_tokens=False)["input_ids"]
    logits = network(inputs, decoder_input_ids=torch.tensor([previous])).logits[0]
    expect(name, ids=previous, logits=logits[[0, -1]])


def marian(name):
    """With two target languages, and a SentencePiece model for each side."""
    if (FOLDER / name).exists():
        return
    torch.manual_seed(2)
    folder, pieces = Path(tempfile.mkdtemp()), {"</s>": 0, "<unk>": 1}
    for side, corpus in (("source", CORPUS[:2]), ("target", CORPUS[2:])):
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter([*corpus, "Q J Z %"] * 3),
            model_writer=(model := io.BytesIO()),
            vocab_size=70,
            hard_vocab_limit=False,
            normalizer=sentencepiece.SentencePieceNormalizer(
                norm_map=[("\t", " ")], add_dummy_prefix=True, escape_whitespaces=True
            ),
        )
        (folder / f"{side}.spm").write_bytes(model.getvalue())
        own = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
        for piece in map(own.id_to_piece, range(3, len(own))):
            pieces.setdefault(piece, len(pieces))
    pieces |= {token: len(pieces) + i for i, token in enumerate([">>deu<<", ">>nld<<", "<pad>"])}
    (folder / "vocab.json").write_text(json.dumps(pieces))
    tokenizer = hf.MarianTokenizer(
        *(str(folder / n) for n in ("source.spm", "target.spm", "vocab.json"))
    )
    sizes = {"layers": 2, "attention_heads": 2, "ffn_dim": 24}
    sizes = {f"{side}coder_{key}": value for side in ("en", "de") for key, value in sizes.items()}
    pad = dict.fromkeys(("pad_token_id", "decoder_start_token_id"), pieces["<pad>"])
    config = hf.MarianConfig(
        vocab_size=len(pieces),
        d_model=16,
        activation_function="swish",
        scale_embedding=True,
        **sizes,
        **pad,
    )
    network = hf.MarianMTModel(config)
    network.final_logits_bias += torch.randn_like(network.final_logits_bias)
    save(name, network, tokenizer)
    network = hf.MarianMTModel.from_pretrained(FOLDER / name)  # with its own sinusoids again
    source, target = "The old man flew to Lisbon.", "Der Mann sieht einen Hund."
    ids = tokenizer(f">>deu<< {source}", text_target=target, return_tensors="pt")
    logits = network(**ids).logits[0]
    expect(
        name,
        source=source,
        target=target,
        ids=ids.input_ids[0],
        labels=ids.labels[0],
        logits=logits,
    )


def causal(name, kind, config, digits=False):
    """Its window is 32 tokens. `log_probs` follow the start token, in the windows that we slide."""
    if (FOLDER / name).exists():
        return
    torch.manual_seed(3)
    bpe = tokenizers.ByteLevelBPETokenizer()
    if digits:
        steps = [tokenizers.pre_tokenizers.Digits(individual_digits=True), bpe.pre_tokenizer]
        bpe.pre_tokenizer = tokenizers.pre_tokenizers.Sequence(steps)
    bpe.train_from_iterator(
        (CORPUS + TEXTS) * 2, 330, special_tokens=["<|endoftext|>"], show_progress=False
    )
    whole = tokenizers.Tokenizer.from_str(bpe.to_str())
    tokenizer = hf.PreTrainedTokenizerFast(tokenizer_object=whole, eos_token="<|endoftext|>")
    config.vocab_size, config.bos_token_id, config.eos_token_id = len(tokenizer), 0, 0
    model, texts = save(name, kind(config), tokenizer), [*TEXTS[:3], *SPACED, " 2024 x  10"]
    ids = tokenizer(texts)["input_ids"]

    def next_log_probs(row):
        while len(row) > 32:
            row = row[16:]
        return model(torch.tensor([row])).logits[0, -1].log_softmax(-1)

    log_probs = [[next_log_probs([0, *row[:n]])[row[n]] for n in range(len(row))] for row in ids]
    greedy = []
    for row in map(list, ids):
        while len(row) < len(ids[len(greedy)]) + 12 and row[-1]:
            row.append(int(next_log_probs(row).argmax()))
        greedy.append(tokenizer.decode(row[len(ids[len(greedy)]) :], skip_special_tokens=True))
    expect(name, texts=texts, ids=ids, log_probs=log_probs, greedy=greedy)


@torch.no_grad()
def main():
    torch.manual_seed(0)
    xlm_r, proto = unigram("sentencepiece.bpe.model", hf.XLMRobertaTokenizer)
    for task, head, names in [("ner", "Token", TAGS), ("sentiment", "Sequence", LABELS)]:
        common = {"id2label": names, "max_position_embeddings": 50}
        of_xlm_r = {"layer_norm_eps": 1e-5, "type_vocab_size": 1}
        for name, kind, settings, tokenizer in [
            ("bert", "Bert", ENCODER, word_pieces(lower_case=False)),
            ("distilbert", "DistilBert", DISTILLED, word_pieces(lower_case=True)),
            ("xlm-r", "XLMRoberta", ENCODER | of_xlm_r, xlm_r),
            ("roberta", "Roberta", ENCODER | of_xlm_r | LONGER, byte_level()),
            ("mpnet", "MPNet", ENCODER | LONGER, mpnet_pieces()),
            ("modernbert", "ModernBert", ENCODER | MODERN, byte_level(modern=True)),
        ]:
            config = getattr(hf, f"{kind}Config")(**common | settings)
            encoder(
                f"{task}-{name}", getattr(hf, f"{kind}For{head}Classification"), config, tokenizer
            )
    if (FOLDER / "ner-xlm-r/tokenizer.json").exists():  # as older checkpoints have it
        (FOLDER / "ner-xlm-r/tokenizer.json").unlink()
        shutil.copy(proto, FOLDER / "ner-xlm-r")

    tokenizer, _ = unigram("spiece.model", hf.T5Tokenizer, pad_id=0, eos_id=1, unk_id=2, bos_id=-1)
    t5("translation-t5", tokenizer)
    t5("translation-flan", tokenizer, feed_forward_proj="gated-gelu", tie_word_embeddings=False)
    wav2vec2("speech-base")
    wav2vec2("speech-large", **LARGE)
    whisper("speech-whisper")
    marian("translation-marian")
    causal(
        "lm-gpt2", hf.GPT2LMHeadModel, hf.GPT2Config(n_embd=16, n_layer=2, n_head=2, n_positions=32)
    )
    grouped = ENCODER | {"num_attention_heads": 4, "num_key_value_heads": 2, "rope_theta": 500.0}
    llama = hf.LlamaConfig(max_position_embeddings=32, **grouped)
    causal("lm-llama", hf.LlamaForCausalLM, llama, digits=True)


if __name__ == "__main__":
    main()
