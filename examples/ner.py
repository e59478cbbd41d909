"""Train a tagger, and list the entities in a text with their offsets."""

import seqwright

run = seqwright.train("ner", data="sample")  # or the path of a CoNLL or JSON Lines file

text = "Zoë Moreau left Lisbon in May. She now works for Harbour Bank."
for entity in run.predict([text])[0]["entities"]:
    print(f"{entity['label']}  {entity['score']:.2f}  {text[entity['start'] : entity['end']]}")
print(f"Report: {run.path}/report/index.html")
