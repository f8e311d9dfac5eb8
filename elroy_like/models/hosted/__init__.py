"""Chat models that are reached over HTTP, through litellm."""
