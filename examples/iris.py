"""Teach a Gaussian perceptron by the paper's construction, and retrain it from the saved rows.

Usage: python examples/iris.py FOLDER
"""

import sys

from sklearn.datasets import load_iris

import teachset

iris = load_iris(as_frame=True)
two_species = iris.target > 0
X = iris.data.loc[two_species, ["petal length (cm)", "petal width (cm)"]]
y = iris.target_names[iris.target[two_species]]

model = teachset.KernelPerceptron(gamma=1 / (2 * 0.9**2)).fit(X, y)
teachset.teach(model, X, teacher=teachset.Taylor(degree=5)).save(sys.argv[1])

lesson = teachset.load(sys.argv[1])
student = lesson.learner().fit(lesson.X, lesson.y)
agreed = (student.predict(X) == model.predict(X)).sum()
print(f"A Gaussian perceptron for two Iris species, retrained from the rows in {sys.argv[1]},")
print(f"agrees with its target on {agreed} of {len(X)} flowers.\n")
print(lesson.report)
