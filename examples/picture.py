"""Draw the README's picture: a few rows teach an SVC the boundary that it learnt from thousands."""

from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image
from sklearn.datasets import make_moons
from sklearn.svm import SVC

import teachset

X, y = make_moons(2000, noise=0.25, random_state=0)
fresh, _ = make_moons(10_000, noise=0.25, random_state=1)
model = SVC(C=10).fit(X, y)
lesson = teachset.teach(model, X, size=6, X_eval=fresh)

figure = Figure(figsize=(7, 4.4), layout="constrained")
ax = teachset.plot.boundary(lesson, model, X, ax=figure.add_subplot())
ax.set_title(
    f"{len(lesson)} rows in place of {len(X):,}: "
    f"{1 - lesson.report.disagreement:.1%} agreement on {len(fresh):,} fresh rows"
)
path = Path(__file__).resolve().parents[1] / "docs" / "images" / "boundary.png"
path.parent.mkdir(parents=True, exist_ok=True)
figure.savefig(path, dpi=120)
# A palette makes the file much smaller. Pillow comes with matplotlib.
Image.open(path).quantize(255, dither=Image.Dither.NONE).save(path, optimize=True)
