"""Reading constraints into the form that the runtime evaluates."""
