"""River's learners, as both sides of the comparison get them."""

from river import compose, naive_bayes


def gaussian():
    return naive_bayes.GaussianNB()


def of_codes():
    tokens = compose.FuncTransformer(lambda features: {f"{name}={code}": 1 for name, code in features.items()})
    return tokens | naive_bayes.MultinomialNB()
