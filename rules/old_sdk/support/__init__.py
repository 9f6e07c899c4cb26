"""What only the rules of this family need."""
