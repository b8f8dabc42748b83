"""The message for a biller's support: evidence, in words, laid out."""
