"""Delivery areas of equal demand, around two depots that exist and three new ones.

    python examples/depots.py

The customers are simulated: a town, two suburbs, and some farms. It writes depots.png.
"""

import matplotlib.pyplot as plt
import numpy as np

from kentroid import KMeans

rng = np.random.default_rng(0)
districts = [((0, 0), 2.2, 900), ((9, 4), 1.4, 300), ((-7, 6), 1.6, 250), ((1, 2), 6, 250)]
customers = np.concatenate([rng.normal(at, km, (count, 2)) for at, km, count in districts])
parcels = 1 + rng.poisson(3, len(customers))
existing = [[-2, -1], [8, 5]]

model = KMeans(5, fixed=existing, min_size=0.198, max_size=0.202, random_state=0)
model.fit(customers, sample_weight=parcels)

figure, ax = plt.subplots(figsize=(8, 4.8), layout="constrained")
for area, demand in enumerate(np.bincount(model.labels_, parcels)):
    kind, own = "existing" if area < len(existing) else "new", model.labels_ == area
    ax.scatter(*customers[own].T, s=2 * parcels[own], label=f"{demand:,.0f} parcels, {kind} depot")
    marker = "s" if kind == "existing" else "^"
    ax.scatter(*model.cluster_centers_[area], s=130, marker=marker, c="k", edgecolors="w", zorder=3)
    print(f"Area {area}: {demand:,.0f} parcels from the {kind} depot")
ax.set(aspect="equal", xlabel="km east", ylabel="km north")
ax.set_title("Squares are existing depots, and triangles new ones")
figure.legend(loc="outside right center", frameon=False)
figure.savefig("depots.png", dpi=90)
