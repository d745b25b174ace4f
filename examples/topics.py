"""Find the topics in a collection of texts, and name each by its heaviest words.

    python examples/topics.py [TEXTS.txt]

The file has one text a line. Without one, it takes the paragraphs of Python's own help.
"""

import sys
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from kentroid import KMeans

if sys.argv[1:]:
    texts = Path(sys.argv[1]).read_text(encoding="utf-8").splitlines()
else:
    paragraphs = {each for page in topics.values() for each in page.split("\n\n")}
    texts = sorted(each for each in paragraphs if len(each.split()) > 20)

vectorizer = TfidfVectorizer(stop_words="english", min_df=2, sublinear_tf=True)
X = vectorizer.fit_transform(texts)  # sparse, and never made dense
model = KMeans(12, metric="cosine", random_state=0).fit(X)

words = vectorizer.get_feature_names_out()
for label in np.argsort(-model.cluster_sizes_):
    heaviest = np.argsort(-model.cluster_centers_[label])[:6]
    print(f"{model.cluster_sizes_[label]:5} texts:", *words[heaviest])
