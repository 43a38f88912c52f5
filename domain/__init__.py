"""The vocabulary: types and ports. Imports nothing else of Tribunal."""
