"""The station without a screen: an HTTP API, its streams, and the bench page."""
