"""Which fact each number in a sentence is said to be the present value of."""
