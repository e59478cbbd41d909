"""Train a classifier with a GRU in place of the LSTM, and compare it with its baseline."""

import seqwright

run = seqwright.train("sentiment", data="sample", settings={"encoder": "gru"})

for answer in run.predict(["The lamp is a delight.", "Quick delivery, but the tent is flimsy."]):
    print(f"{answer['label']:<9} {answer['scores'][answer['label']]:.2f}  {answer['text']}")
for side in ("metrics", "baseline"):
    print(f"Accuracy ({side}): {run.metrics[side]['accuracy']['value']:.1f}")
print(f"Report: {run.path}/report/index.html")
