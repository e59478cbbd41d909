"""Train the date translator, and settle an ambiguous date by giving the order."""

import seqwright

run = seqwright.train("dates", data="sample")  # without data, it trains in full on generated dates

for answer in run.predict(["3 March 1998", "le 14 juillet 1789", "30 Feb 2020", "05/06/2018"]):
    print(f"{answer['text']:<20} {answer['date'] or answer['reason']}")
print("Day first:", run.predict(["05/06/2018"], {"date_order": "dmy"})[0]["date"])
print(f"Report: {run.path}/report/index.html")
