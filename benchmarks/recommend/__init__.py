"""The default recommender beside its peers."""
