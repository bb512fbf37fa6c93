"""What a store says: its trials as a DataFrame, rates, costs, decisions and comparisons."""
