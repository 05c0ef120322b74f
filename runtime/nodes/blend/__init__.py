"""The Blend nodes: blend spaces, layers and masks."""
