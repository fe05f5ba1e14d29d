"""Small River-style models."""

from collections import Counter, defaultdict


class Table:
    """Counts the labels of each colour for ever, and so goes stale."""

    def __init__(self):
        self.counts = defaultdict(Counter)

    def predict_one(self, features):
        counts = self.counts[features["colour"]]
        return max(counts, key=counts.get, default=None)

    def learn_one(self, features, label):
        self.counts[features["colour"]][label] += 1


class Chatty(Table):
    def learn_one(self, features, label):
        print("learning")
        super().learn_one(features, label)


class Tally(Table):
    """Answers with the number of rows that it has learned."""

    def predict_one(self, features):
        return sum(counts.total() for counts in self.counts.values())


THE_ONE = Table()


def always_the_same():
    return THE_ONE
