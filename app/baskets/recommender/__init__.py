"""The default recommender: item neighbours, shopper history, an auto-encoder, and a calibrated ranker."""
