"""Train a character language model, and continue a prompt at two temperatures."""

import seqwright

run = seqwright.train("lm", data="sample")  # or a text file, a folder of them, or a list of names

for temperature in (0.5, 1.2):
    answer = run.predict(["One morning, "], {"temperature": temperature, "length": 120})[0]
    print(f"--- temperature {temperature}\n{answer['text']}{answer['continuation']}")
print(f"Report: {run.path}/report/index.html")
