"""Prints the revenue of each region, and charts it by month."""

import matplotlib.pyplot as plt
import pandas as pd

sales = pd.read_csv("sales.csv")
by_month = sales.pivot(index="month", columns="region", values="revenue")
print(by_month.sum().to_string())

by_month.plot.bar(title="Revenue by month", rot=0)
plt.show()
