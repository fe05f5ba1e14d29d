from bardo_models import ranking


def test_a_faint_match_is_no_match_with_or_without_a_model():
    assert not ranking.relevance([0, 0.05]).any()
    assert not ranking.relevance([0, 0.05], [ranking.LEAST_COSINE, 0.1]).any()


def test_words_or_meaning_suffice_and_both_rank_first():
    by_meaning, by_both = ranking.relevance([0, 1], [0.6, 0.6])
    assert by_both > by_meaning > 0
    assert ranking.relevance([1])[0] > 0


def test_trust_orders_equal_matches_and_does_not_lift_a_poor_one():
    sure, unsure, poor = ranking.trusted([0.8, 0.8, 0.35], [0.9, 0.2, 0.95])
    assert sure > unsure > poor
