"""Find a photograph's main colours, and repaint it with them alone.

    python examples/palette.py [PHOTO]

Without a photograph it takes scikit-learn's of the Summer Palace (danielbuechele, CC BY 2.0).
"""

import sys

import numpy as np
from PIL import Image
from sklearn.datasets import load_sample_image

from kentroid import KMeans

if sys.argv[1:]:
    photo = np.asarray(Image.open(sys.argv[1]).convert("RGB"))
else:
    photo = load_sample_image("china.jpg")

pixels = photo.reshape(-1, 3)  # uint8, which is read as it is
model = KMeans(8, random_state=0).fit(pixels)
colours = model.cluster_centers_.round().astype(np.uint8)
for label in np.argsort(-model.cluster_sizes_):
    print(f"#{colours[label].tobytes().hex()}  {model.cluster_sizes_[label] / len(pixels):4.0%}")

Image.fromarray(colours[model.labels_].reshape(photo.shape)).save("repainted.png")
print("Wrote repainted.png.")
