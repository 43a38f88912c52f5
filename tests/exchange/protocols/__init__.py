"""Each exchange's wire format. None of them decides what an order does."""
