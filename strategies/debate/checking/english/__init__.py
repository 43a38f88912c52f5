"""The words, numerals and spellings that traders use."""
