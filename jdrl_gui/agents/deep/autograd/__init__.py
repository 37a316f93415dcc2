"""The learners that torch differentiates: the definition of each loss, on any device."""
