"""The panels in the sidebars of the viewport and the editor."""
