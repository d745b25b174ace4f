"""Build a faiss IVF index on kentroid's centres, beside one that faiss trains itself.

    python examples/faiss_ivf.py [VECTORS.npy]

It needs faiss-cpu. Without a file, the vectors are patches of scikit-learn's photograph of the
Summer Palace (danielbuechele, CC BY 2.0), without brightness or contrast.

It prints the work beside the recall, because a lower cost does not mean even lists: where many
vectors are nearly alike, they share one centre.
"""

import sys

import faiss
import numpy as np
from sklearn.datasets import load_sample_image
from sklearn.feature_extraction.image import extract_patches_2d
from sklearn.preprocessing import normalize

from kentroid import KMeans

if sys.argv[1:]:
    vectors = np.load(sys.argv[1]).astype(np.float32, copy=False)
else:
    patches = extract_patches_2d(load_sample_image("china.jpg").mean(axis=2), (6, 6))[::7]
    rows = patches.reshape(len(patches), -1).astype(np.float32)
    vectors = normalize(rows - rows.mean(axis=1, keepdims=True))
vectors = np.random.default_rng(0).permutation(vectors)
queries, vectors = vectors[:500], vectors[500:]
d, n_lists = vectors.shape[1], int(len(vectors) ** 0.5)

# An index whose quantizer already holds a centre for each list needs no training.
quantizer = faiss.IndexFlatL2(d)
quantizer.add(KMeans(n_lists, random_state=0).fit(vectors).cluster_centers_)
ours = faiss.IndexIVFFlat(quantizer, d, n_lists)

theirs = faiss.IndexIVFFlat(faiss.IndexFlatL2(d), d, n_lists)
theirs.train(vectors)

nearest = faiss.knn(queries, vectors, 1)[1]
for name, index in ("kentroid", ours), ("faiss", theirs):
    index.add(vectors)
    index.nprobe = 4
    faiss.cvar.indexIVF_stats.reset()
    recall = (index.search(queries, 10)[1] == nearest).any(axis=1).mean()
    compared = faiss.cvar.indexIVF_stats.ndis / len(queries)
    print(f"{name:8} centres: recall {recall:.1%}, comparing {compared:,.0f} vectors a query")
