"""Train a translator, translate a paragraph, and list the runners-up for one sentence."""

import seqwright

# For your own files: data="corpus/", settings={"source_lang": "en", "target_lang": "de"}
run = seqwright.train("translation", data="sample")

print(run.predict(["The cook needs a key. Does the child see the horse?"])[0]["translation"])
for option in run.predict(["The old dog finds a ball."], {"n_best": 3})[0]["n_best"]:
    print(f"{option['score']:6.2f}  {option['translation']}")
print(f"Report: {run.path}/report/index.html")
