"""The default recommender: item and shopper evidence, an auto-encoder, and a calibrated head."""
