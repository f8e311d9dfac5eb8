"""The embedder and the reranker, which turn text into vectors and scores."""
