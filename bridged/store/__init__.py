"""All local SQL, the vectors and the model."""
