"""What every layer shares: errors, units, engines, and the types that flow between layers."""
