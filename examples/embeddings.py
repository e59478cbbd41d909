"""Learn word vectors, ask for neighbours and an analogy, and save the vectors for gensim."""

import seqwright

run = seqwright.train("embeddings", data="sample")  # or a text file, a folder or an archive

for answer in run.predict(["Paris", "king - man + woman"], {"neighbours": 3}):
    print(answer["text"], "->", [neighbour["word"] for neighbour in answer["neighbours"]])
print(f"Vectors: {seqwright.export(run, to=run.path / 'vectors.bin')}")
print(f"Report: {run.path}/report/index.html")
