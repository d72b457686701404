"""Claims that are tested: the theory's, a certificate's, and those of a user's formulation."""
