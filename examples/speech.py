"""Train a speech recogniser, and print the words of a recording with their times."""

import seqwright

# For your own recordings: data="clips.csv", with the columns path and transcript
run = seqwright.train("speech", data="sample")

(answer,) = run.predict([run.task.example_input], {"lm": True})
for word in answer["words"]:
    print(f"{word['start']:5.2f} to {word['end']:5.2f}  {word['word']}")
print(f"Report: {run.path}/report/index.html")
