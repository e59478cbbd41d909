"""Train a captioner, and describe an image."""

import seqwright

run = seqwright.train("captions", data="sample")  # or a table of paths and captions, or COCO JSON

(answer,) = run.predict([run.task.example_input])
print(f"{answer['file']}: {answer['caption']}")
print(f"Report: {run.path}/report/index.html")
