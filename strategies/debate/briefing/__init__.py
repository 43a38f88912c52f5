"""What a model is told: the case, its mask and the prompt templates."""
