"""Exact sets for scikit-learn's linear learners.

After Liu and Zhu, The Teaching Dimension of Linear Learners, JMLR 2016: place the rows so that
the gradient of the learner's objective vanishes at the target.
"""
