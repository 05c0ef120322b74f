"""The Flow nodes, which choose what plays: selects, sequences, state machines and montages."""
