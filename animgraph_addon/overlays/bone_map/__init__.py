"""The Bone Map in the viewport: a picture of a body, and the bones that are picked for its joints."""
