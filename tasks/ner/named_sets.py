"""The tagging data that `--data` knows by name."""

from pathlib import Path

from seqwright.shared.data.sources import GITHUB, NamedSet

NAMED_SETS = {
    "sample": NamedSet(
        Path(__file__).parent, {"train": "sample.jsonl"}, settings={"min_steps": 300, "epochs": 1}
    ),
    "conll2003": NamedSet(
        "conll2003",
        {"train": "eng.train", "dev": "eng.testa", "test": "eng.testb"},
        "https://www.clips.uantwerpen.be/conll2003/ner/",
    ),
    "wnut17": NamedSet(
        "wnut17",
        {
            "train": "wnut17train.conll",
            "dev": "emerging.dev.conll",
            "test": "emerging.test.annotated",
        },
        f"{GITHUB}/leondz/emerging_entities_17/e52a2d2a71ac1a051ca2d532eef28653c5c02603/",
        {
            "wnut17train.conll": "731820e13f71af324c6b55a1575ec2ce59fbaa2a0806f8f0400b98d56cd6a7a5",
            "emerging.dev.conll": "e053b752b8155113ca66e7db08af5f2f5f43ab993694e4774f1ec5bad42312d8",
            "emerging.test.annotated": "2aa79b764e56ec9264a1b30fdd9b70195bd00ff400b62edd8f399d5f13c178f0",
        },
    ),
    "uner_da_ddt": NamedSet(
        "uner_da_ddt",
        {split: f"da_ddt-ud-{split}.iob2" for split in ("train", "dev", "test")},
        f"{GITHUB}/UniversalNER/UNER_Danish-DDT/983c4cdc09f8ece6069d2b692b60dc4b3649ec6e/",
        {
            "da_ddt-ud-train.iob2": "a24064c7d27d22b0a7d7baf9035918aac6f120774ef0cd7ef5b00e77e7f8c330",
            "da_ddt-ud-dev.iob2": "3049c10b8523323de5eea5552213f09ef906656775dd8ecaafd95debc5697a0a",
            "da_ddt-ud-test.iob2": "de86e081dccbc58dbab96c22e53b0d42bdfdd074031bf0d5e7569754efd53269",
        },
    ),
    "ud_en_ewt": NamedSet(
        "ud_en_ewt",
        {split: f"en_ewt-ud-{split}.conllu" for split in ("train", "dev", "test")},
        f"{GITHUB}/UniversalDependencies/UD_English-EWT/r2.16/",
        {
            "en_ewt-ud-train.conllu": "3fb78e2b55482c8ee00caa653af436c88c9e5bc9a73ce26e4ae3ddc79d2b7e7b",
            "en_ewt-ud-dev.conllu": "531a54ff90d6ab12201c5a50c3e78e6ddac4de69abc4bce5d275d3cd29efe2b6",
            "en_ewt-ud-test.conllu": "e266e515a0a7547657ed3d90d9ba46487d6bd251f27ad4269d4e8a427c8555cd",
        },
    ),
}
