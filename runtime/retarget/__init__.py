"""Retargeting: a clip that was made for one skeleton, as a plain clip for another."""
